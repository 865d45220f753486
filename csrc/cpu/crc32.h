#pragma once

#include <cstddef>
#include <cstdint>

namespace labelscan {

// The CRC-32 of PNG and gzip.
uint32_t crc32(const uint8_t* data, size_t size);

}  // namespace labelscan
