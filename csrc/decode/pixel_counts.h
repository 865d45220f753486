// One image's counts. They wrap around on the way, and are exact at the end as an image has under 2^32
// pixels.
#pragma once

#include "decode/portable.h"

namespace labelscan::decode {

struct PixelCount {
  uint32_t pixel;  // As stored, first byte lowest.
  uint32_t count;
};

// For pixels of up to one byte. Narrower ones are counted as whole bytes, and taken apart at the end.
struct ByteCounts {
  static constexpr bool kReadsRows = false;
  uint32_t bytes[256];
  uint32_t row_ends[256];  // These can hold padding.

  LABELSCAN_HD void clear() {
    for (uint32_t byte = 0; byte < 256; ++byte) bytes[byte] = row_ends[byte] = 0;
  }

  LABELSCAN_HD void add(uint32_t byte, uint32_t count) { bytes[byte] += count; }
  LABELSCAN_HD void end_row(uint32_t byte) { ++row_ends[byte]; }
  [[nodiscard]] LABELSCAN_HD static bool overflowed() { return false; }

  // Writes the values in ascending order, and returns their number.
  LABELSCAN_HD uint32_t list(uint32_t depth, uint32_t padding_bits, PixelCount* out) const {
    const uint32_t values = 1U << depth;
    for (uint32_t value = 0; depth < 8 && value < values; ++value) out[value].count = 0;
    for (uint32_t byte = 0; depth < 8 && byte < 256; ++byte) {
      for (uint32_t shift = 0; bytes[byte] != 0 && shift < 8; shift += depth) {
        out[byte >> shift & (values - 1)].count += bytes[byte] - (shift < padding_bits ? row_ends[byte] : 0);
      }
    }
    uint32_t found = 0;
    for (uint32_t value = 0; value < values; ++value) {
      const uint32_t count = depth < 8 ? out[value].count : bytes[value];
      if (count != 0) out[found++] = {value, count};
    }
    return found;
  }
};

// For wider pixels: a hash table of places in a list of at most Limit pixels.
template <uint32_t Limit>
class WideCounts {
  static constexpr uint32_t kSlots = 4 * Limit;
  static_assert((Limit & (Limit - 1)) == 0 && kSlots <= 1U << 16);

 public:
  static constexpr bool kReadsRows = false;

  LABELSCAN_HD void clear() {
    for (uint16_t& slot : slots_) slot = 0;
    size_ = 0;
  }

  LABELSCAN_HD void add(uint32_t pixel, uint32_t count) {
    uint32_t at = static_cast<uint32_t>(uint64_t{pixel * 0x9e3779b1U} * kSlots >> 32);
    for (; slots_[at] != 0; at = (at + 1) % kSlots) {
      PixelCount& known = found_[slots_[at] - 1];
      if (LABELSCAN_LIKELY(known.pixel == pixel)) {
        known.count += count;
        return;
      }
    }
    if (overflowed()) return;
    found_[size_++] = {pixel, count};
    slots_[at] = static_cast<uint16_t>(size_);
  }

  LABELSCAN_HD void end_row(uint32_t /*pixel*/) {}
  [[nodiscard]] LABELSCAN_HD bool overflowed() const { return size_ > Limit; }

  // Writes the pixels in no particular order, and returns their number.
  LABELSCAN_HD uint32_t list(uint32_t /*depth*/, uint32_t /*padding_bits*/, PixelCount* out) const {
    uint32_t listed = 0;
    for (uint32_t i = 0; i < size_; ++i) {
      if (found_[i].count != 0) out[listed++] = found_[i];
    }
    return listed;
  }

 private:
  uint16_t slots_[kSlots];
  PixelCount found_[Limit + 1];
  uint32_t size_;
};

}  // namespace labelscan::decode
