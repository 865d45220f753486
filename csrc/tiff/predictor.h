// Undoes TIFF's predictor 2, which stores each sample as its difference from the pixel on the left.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace labelscan::tiff {

// The sums are in the host's byte order.
template <class Word, size_t Samples>
void add_up_row(uint8_t* row, size_t pixels, bool big_endian) {
  using Pixel = std::array<Word, Samples>;
  constexpr size_t kStretch = 16;
  constexpr std::array<Pixel, kStretch> kUnchanged{};
  Pixel sum{};
  for (size_t start = 0; start < pixels; start += kStretch) {
    uint8_t* const stretch = row + start * sizeof sum;
    // In a mask most differences are zero.
    if (pixels - start >= kStretch && std::memcmp(stretch, &kUnchanged, sizeof kUnchanged) == 0) {
      for (size_t i = 0; i < kStretch; ++i) std::memcpy(stretch + i * sizeof sum, &sum, sizeof sum);
      continue;
    }
    for (size_t i = 0; i < std::min(kStretch, pixels - start); ++i) {
      Pixel step;
      std::memcpy(&step, stretch + i * sizeof sum, sizeof sum);
      for (size_t sample = 0; sample < Samples; ++sample) {
        const bool swapped = big_endian && sizeof(Word) > 1;
        sum[sample] += swapped ? __builtin_bswap64(step[sample]) >> (64 - 8 * sizeof(Word)) : step[sample];
      }
      std::memcpy(stretch + i * sizeof sum, &sum, sizeof sum);
    }
  }
}

using AddUpRow = void (*)(uint8_t* row, size_t pixels, bool big_endian);

// Null for a pixel that is left to the general reader.
inline AddUpRow row_adder(size_t sample_bytes, size_t samples) {
  constexpr std::array kOfBytes{add_up_row<uint8_t, 1>, add_up_row<uint8_t, 2>, add_up_row<uint8_t, 3>,
                                add_up_row<uint8_t, 4>};
  constexpr std::array kOfPairs{add_up_row<uint16_t, 1>, add_up_row<uint16_t, 2>, add_up_row<uint16_t, 3>,
                                add_up_row<uint16_t, 4>};
  if (sample_bytes <= 2 && samples <= 4) return (sample_bytes == 1 ? kOfBytes : kOfPairs).at(samples - 1);
  if (samples > 1) return nullptr;
  return sample_bytes == 4 ? add_up_row<uint32_t, 1> : add_up_row<uint64_t, 1>;
}

}  // namespace labelscan::tiff
