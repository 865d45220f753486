// Adler-32 of plain bytes. decode/adler.h has it for runs.
#pragma once

#include <cstddef>
#include <cstdint>

namespace labelscan {

// Continues `adler`, which starts as 1.
uint32_t adler32(uint32_t adler, const uint8_t* bytes, size_t size);

}  // namespace labelscan
