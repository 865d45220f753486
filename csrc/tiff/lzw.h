// TIFF's LZW. A table entry is a string that was written before, so decoding a code is one copy.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <optional>

namespace labelscan::tiff {

constexpr uint32_t kLzwCopyBytes = 32;  // Strings are copied in these steps, and may write one too far.

class LzwCodes {
 public:
  // Four bytes after the stream are readable.
  LzwCodes(const uint8_t* stream, size_t size) : stream_(stream), end_(8 * size) {}

  [[nodiscard]] bool overran() const { return at_ > end_; }

  uint32_t take(uint32_t width) {
    uint32_t word = 0;
    std::memcpy(&word, stream_ + at_ / 8, sizeof word);
    const uint32_t code = __builtin_bswap32(word) << at_ % 8 >> (32 - width);
    at_ += width;
    return code;
  }

 private:
  const uint8_t* stream_;
  size_t end_;
  size_t at_ = 0;
};

// Takes only a stream that starts with a clear code, clears its table in time, and has an end code.
inline std::optional<size_t> decode_lzw(LzwCodes codes, uint8_t* out, uint32_t most) {
  constexpr uint32_t kClear = 256;
  constexpr uint32_t kEnd = 257;
  constexpr uint32_t kFirstEntry = 258;
  constexpr uint32_t kEntries = 4096;
  // Where the string of each code since the clear code starts. Entry n is string n and one byte more.
  std::array<uint32_t, kEntries - kFirstEntry + 2> starts;  // NOLINT(*-member-init): set before use
  uint32_t size = 0;
  uint32_t strings = 0;
  uint32_t width = 9;
  if (codes.take(width) != kClear) return std::nullopt;
  while (!codes.overran() && size <= most && strings < starts.size()) {
    const uint32_t code = codes.take(width);
    starts[strings] = size;
    if (const uint32_t entry = code - kFirstEntry; entry < strings) {
      const uint8_t* const from = out + starts[entry];
      const uint32_t length = starts[entry + 1] - starts[entry];
      if (length >= most - size) return std::nullopt;
      // The last byte may be the first that this copy writes.
      const uint8_t last = from[entry + 1 == strings ? 0 : length];
      uint32_t done = 0;
      do {
        std::array<uint8_t, kLzwCopyBytes> step;  // NOLINT(*-member-init)
        std::memcpy(step.data(), from + done, kLzwCopyBytes);
        std::memcpy(out + size + done, step.data(), kLzwCopyBytes);
        done += kLzwCopyBytes;
      } while (done < length);
      out[size + length] = last;
      size += length + 1;
    } else if (code < kClear) {
      out[size++] = static_cast<uint8_t>(code);
    } else if (code == kClear) {
      strings = 0;
      width = 9;
      continue;
    } else {
      return code == kEnd && !codes.overran() ? std::optional<size_t>(size) : std::nullopt;
    }
    ++strings;
    if (strings + kFirstEntry == 1U << width && width < 12) ++width;  // TIFF widens one code early.
  }
  return std::nullopt;
}

}  // namespace labelscan::tiff
