// Decompresses the strips and tiles of a TIFF.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace labelscan::tiff {

enum Compression : uint16_t {
  kUncompressed = 1,
  kLzw = 5,
  kDeflate = 8,
  kPackBits = 32773,
  kOldDeflate = 32946
};

inline bool is_decoded(uint64_t compression) {
  return compression == kUncompressed || compression == kLzw || compression == kDeflate ||
         compression == kPackBits || compression == kOldDeflate;
}

class SegmentDecoder {
 public:
  static constexpr size_t kOvershoot = 512;  // Bytes after the output that a decoder may spoil.

  // Returns how many bytes it wrote, or nothing for a stream that is damaged, odd, or longer than `most`.
  std::optional<size_t> decode(uint32_t compression, std::string_view stored, uint8_t* out, uint32_t most);

 private:
  std::vector<uint8_t> padded_;  // The stream, aligned, with room to read past its end.
};

}  // namespace labelscan::tiff
