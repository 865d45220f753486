// PNG's CRC-32. zlib-ng has the same, but the decoders link no library, and run without the GIL.
#pragma once

#include <cstddef>
#include <cstdint>

namespace labelscan {

// The CRC-32 of PNG and gzip.
uint32_t crc32(const uint8_t* data, size_t size);

}  // namespace labelscan
