// PNG's filters on whole pixels, whose first byte is the lowest.
#pragma once

#include <type_traits>

#include "decode/portable.h"

namespace labelscan::decode {

enum Filter : uint8_t { kNone, kSub, kUp, kAverage, kPaeth };

template <uint32_t Bytes>
using PixelOf = std::conditional_t<Bytes == 1, uint8_t, std::conditional_t<Bytes == 2, uint16_t, uint32_t>>;

constexpr uint32_t kLowSevenBits = 0x7f7f7f7f;

// Adds each byte on its own.
template <uint32_t Bytes>
LABELSCAN_HD uint32_t add_bytes(uint32_t a, uint32_t b) {
  if constexpr (Bytes == 1) return (a + b) & 255;
  return ((a & kLowSevenBits) + (b & kLowSevenBits)) ^ ((a ^ b) & ~kLowSevenBits);
}

LABELSCAN_HD uint32_t average_bytes(uint32_t a, uint32_t b) {
  return (a & b) + ((a ^ b) >> 1 & kLowSevenBits);
}

// The neighbour farther from the diagonal wins if it is at least twice as far; otherwise the diagonal does.
LABELSCAN_HD uint32_t paeth_byte(int left, int up, int diagonal) {
  const int low = least(left, up);
  const int high = most(left, up);
  const int above_low = diagonal - low;
  const int below_high = high - diagonal;
  const int low_or_diagonal = 2 * below_high <= above_low ? low : diagonal;
  return static_cast<uint32_t>(2 * above_low <= below_high ? high : low_or_diagonal);
}

template <uint32_t Bytes>
LABELSCAN_HD uint32_t paeth_bytes(uint32_t left, uint32_t up, uint32_t diagonal) {
  if (Bytes > 1 && (up == diagonal || left == diagonal || left == up)) return up == diagonal ? left : up;
  uint32_t pixel = 0;
  for (uint32_t shift = 0; shift < 8 * Bytes; shift += 8) {
    const auto byte = [shift](uint32_t of) { return static_cast<int>(of >> shift & 255); };
    pixel |= paeth_byte(byte(left), byte(up), byte(diagonal)) << shift;
  }
  return pixel;
}

template <uint32_t Bytes, Filter Kind>
LABELSCAN_HD uint32_t predict(uint32_t left, uint32_t up, uint32_t diagonal) {
  static_assert(Kind >= kUp);
  if constexpr (Kind == kUp) return up;
  if constexpr (Kind == kAverage) return average_bytes(left, up);
  return paeth_bytes<Bytes>(left, up, diagonal);
}

}  // namespace labelscan::decode
