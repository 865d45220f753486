// The steps of decode/plain_ops.h for AVX2. Most end within one vector, so they rarely mispredict.
#pragma once

#include "cpu/simd.h"
#include "decode/plain_ops.h"

#ifdef LABELSCAN_X86
namespace labelscan {

struct Avx2Ops {
  static constexpr bool kUnalignedLoads = true;

  // Each hot loop is a function of its own, with the registers to itself.
  template <class Body>
  LABELSCAN_AVX2 __attribute__((flatten, noinline)) static auto call(Body body) {
    return body();
  }

  LABELSCAN_AVX2 static uint32_t count_below(const uint32_t* words, uint32_t size, uint32_t limit) {
    for (uint32_t done = 0;; done += 8) {
      const uint32_t below = leading_below(load(words + done), limit);
      if (LABELSCAN_LIKELY(below < 8) || done + 8 >= size) return least(done + below, size);
    }
  }

  LABELSCAN_AVX2 static uint32_t copy_below(const uint32_t* words, uint32_t size, uint32_t limit,
                                            uint32_t shift, uint32_t* to) {
    for (uint32_t done = 0;; done += 8) {
      const __m256i some = load(words + done);
      store(to + done, _mm256_add_epi32(some, splat(shift)));
      const uint32_t below = leading_below(some, limit);
      if (LABELSCAN_LIKELY(below < 8) || done + 8 >= size) return least(done + below, size);
    }
  }

  template <class Pixel>
  LABELSCAN_AVX2 static uint32_t run_length(const Pixel* pixels, uint32_t size) {
    const __m256i first = splat(pixels[0]);
    for (uint32_t done = 0;; done += kPerVector<Pixel>) {
      const uint32_t length = least(leading_equal<Pixel>(load(pixels + done), first), size - done);
      if (length < kPerVector<Pixel>) return done + length;
    }
  }

  template <class Pixel>
  LABELSCAN_AVX2 static void paint(Pixel* pixels, uint32_t size, Pixel colour) {
    for (uint32_t done = 0; done < size; done += kPerVector<Pixel>) store(pixels + done, splat(colour));
  }

  template <class Pixel>
  LABELSCAN_AVX2 static uint32_t repaint(Pixel* pixels, uint32_t size, Pixel colour) {
    const __m256i first = splat(pixels[0]);
    const __m256i places =
        _mm256_setr_epi64x(0x0706050403020100, 0x0f0e0d0c0b0a0908, 0x1716151413121110, 0x1f1e1d1c1b1a1918);
    for (uint32_t done = 0;; done += kPerVector<Pixel>) {
      const __m256i old = load(pixels + done);
      const uint32_t length = least(leading_equal<Pixel>(old, first), size - done);
      const __m256i inside = _mm256_cmpgt_epi8(splat(static_cast<uint8_t>(length * sizeof(Pixel))), places);
      store(pixels + done, _mm256_blendv_epi8(old, splat(colour), inside));
      if (LABELSCAN_LIKELY(length < kPerVector<Pixel>)) return done + length;
    }
  }

 private:
  template <class Pixel>
  static constexpr uint32_t kPerVector = sizeof(__m256i) / sizeof(Pixel);

  LABELSCAN_AVX2 static __m256i load(const void* from) {
    return _mm256_loadu_si256(static_cast<const __m256i*>(from));
  }
  LABELSCAN_AVX2 static void store(void* to, __m256i vector) {
    _mm256_storeu_si256(static_cast<__m256i*>(to), vector);
  }
  LABELSCAN_AVX2 static __m256i splat(uint8_t value) { return _mm256_set1_epi8(static_cast<char>(value)); }
  LABELSCAN_AVX2 static __m256i splat(uint16_t value) {
    return _mm256_set1_epi16(static_cast<int16_t>(value));
  }
  LABELSCAN_AVX2 static __m256i splat(uint32_t value) {
    return _mm256_set1_epi32(static_cast<int32_t>(value));
  }

  // The comparison is signed, which is right for every word that counts: they are below 2^31.
  LABELSCAN_AVX2 static uint32_t leading_below(__m256i words, uint32_t limit) {
    return _tzcnt_u32(~_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(splat(limit), words))));
  }

  template <class Pixel>
  LABELSCAN_AVX2 static uint32_t leading_equal(__m256i a, __m256i b) {
    return _tzcnt_u32(~_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b))) / sizeof(Pixel);
  }
};

}  // namespace labelscan
#endif
