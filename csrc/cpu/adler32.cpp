#include "cpu/adler32.h"

#include <algorithm>
#include <array>

#include "cpu/simd.h"

namespace labelscan {
namespace {

constexpr uint64_t kModulus = 65521;
constexpr size_t kLanes = 32;
constexpr size_t kMostSteps = 512;  // No lane's 32 bits overflow.

// A stretch of whole steps adds `plain` to the first sum, and `weighted` to the second: each byte times its
// distance from the end.
struct Sums {
  uint64_t plain = 0;
  uint64_t weighted = 0;
};

Sums sum_steps(Portable /*unused*/, const uint8_t* bytes, size_t steps) {
  std::array<uint32_t, kLanes> columns{};
  std::array<uint32_t, kLanes> earlier{};
  for (size_t step = 0; step < steps; ++step, bytes += kLanes) {
    for (size_t lane = 0; lane < kLanes; ++lane) {
      earlier[lane] += columns[lane];
      columns[lane] += bytes[lane];
    }
  }
  Sums sums;
  for (size_t lane = 0; lane < kLanes; ++lane) {
    sums.plain += columns[lane];
    sums.weighted += kLanes * earlier[lane] + (kLanes - lane) * columns[lane];
  }
  return sums;
}

#ifdef LABELSCAN_X86
LABELSCAN_AVX2 uint64_t total(__m256i words) {
  std::array<uint32_t, 8> each{};
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(each.data()), words);
  uint64_t sum = 0;
  for (const uint32_t one : each) sum += one;
  return sum;
}

LABELSCAN_AVX2 Sums sum_steps(Avx2 /*unused*/, const uint8_t* bytes, size_t steps) {
  const __m256i weights =
      _mm256_setr_epi64x(0x191a1b1c1d1e1f20, 0x1112131415161718, 0x090a0b0c0d0e0f10, 0x0102030405060708);
  __m256i plain = _mm256_setzero_si256();
  __m256i earlier = plain;
  __m256i within = plain;
#pragma GCC unroll 4
  for (size_t step = 0; step < steps; ++step, bytes += kLanes) {
    const __m256i some = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes));
    earlier = _mm256_add_epi32(earlier, plain);
    plain = _mm256_add_epi32(plain, _mm256_sad_epu8(some, _mm256_setzero_si256()));
    within = _mm256_add_epi32(within,
                              _mm256_madd_epi16(_mm256_maddubs_epi16(some, weights), _mm256_set1_epi16(1)));
  }
  return {total(plain), kLanes * total(earlier) + total(within)};
}
#endif

}  // namespace

uint32_t adler32(uint32_t adler, const uint8_t* bytes, size_t size) {
  uint64_t a = adler & 0xffff;
  uint64_t b = adler >> 16;
  while (size >= kLanes) {
    const size_t steps = std::min(size / kLanes, kMostSteps);
    const Sums sums = with_best_simd([&](auto simd) { return sum_steps(simd, bytes, steps); });
    b = (b + steps * kLanes * a + sums.weighted) % kModulus;
    a = (a + sums.plain) % kModulus;
    bytes += steps * kLanes;
    size -= steps * kLanes;
  }
  for (size_t i = 0; i < size; ++i) {
    a += bytes[i];
    b += a;
  }
  return static_cast<uint32_t>(b % kModulus << 16 | a % kModulus);
}

}  // namespace labelscan
