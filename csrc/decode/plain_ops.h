// The few inner steps that depend on the processor, in the form that any can run: only aligned
// loads, and no vectors. CUDA threads use these; cpu/avx2_ops.h has the same steps for AVX2.
#pragma once

#include "decode/portable.h"

namespace labelscan::decode {

using AnyWord = uint64_t __attribute__((may_alias));

template <class Pixel>
LABELSCAN_HD uint64_t fill_word(Pixel pixel) {
  return pixel * (UINT64_MAX / static_cast<Pixel>(UINT32_MAX));
}

struct PlainOps {
  static constexpr bool kUnalignedLoads = false;

  // Runs one hot loop.
  template <class Body>
  LABELSCAN_HD static auto call(Body body) {
    return body();
  }

  // How many of `size` ascending words are below `limit`.
  LABELSCAN_HD static uint32_t count_below(const uint32_t* words, uint32_t size, uint32_t limit) {
    uint32_t count = 0;
    while (count < size && words[count] < limit) ++count;
    return count;
  }

  // The same, and copies those words to `to`, plus `shift`.
  LABELSCAN_HD static uint32_t copy_below(const uint32_t* words, uint32_t size, uint32_t limit,
                                          uint32_t shift, uint32_t* to) {
    uint32_t count = 0;
    for (; count < size && words[count] < limit; ++count) to[count] = words[count] + shift;
    return count;
  }

  // How many of `size` > 0 pixels equal the first, before another comes.
  template <class Pixel>
  LABELSCAN_HD static uint32_t run_length(const Pixel* pixels, uint32_t size) {
    const Pixel first = pixels[0];
    uint32_t length = 1;
    while (length < size && pixels[length] == first) {
      ++length;
      if (!is_aligned(pixels + length)) continue;
      while (length + kPerWord<Pixel> <= size &&
             *reinterpret_cast<const AnyWord*>(pixels + length) == fill_word(first)) {
        length += kPerWord<Pixel>;
      }
    }
    return length;
  }

  // Sets `size` pixels. Other versions may overwrite some after them.
  template <class Pixel>
  LABELSCAN_HD static void paint(Pixel* pixels, uint32_t size, Pixel colour) {
    uint32_t done = 0;
    for (; done < size && !is_aligned(pixels + done); ++done) pixels[done] = colour;
    for (; done + kPerWord<Pixel> <= size; done += kPerWord<Pixel>) {
      *reinterpret_cast<AnyWord*>(pixels + done) = fill_word(colour);
    }
    for (; done < size; ++done) pixels[done] = colour;
  }

  // Sets exactly the pixels that run_length counts, and returns their number.
  template <class Pixel>
  LABELSCAN_HD static uint32_t repaint(Pixel* pixels, uint32_t size, Pixel colour) {
    const uint32_t length = run_length(pixels, size);
    paint(pixels, length, colour);
    return length;
  }

 private:
  template <class Pixel>
  static constexpr uint32_t kPerWord = sizeof(uint64_t) / sizeof(Pixel);

  LABELSCAN_HD static bool is_aligned(const void* address) {
    return reinterpret_cast<uintptr_t>(address) % sizeof(uint64_t) == 0;
  }
};

// Buffers that the steps work on have this much room after their last element.
constexpr uint32_t kSlackBytes = 64;

}  // namespace labelscan::decode
