#include "cpu/crc32.h"

#include <array>
#include <cstring>

#include "cpu/simd.h"

namespace labelscan {
namespace {

// Polynomials are bit-reversed: bit 31 is the constant term.
constexpr uint32_t times_x(uint32_t remainder) {
  return remainder >> 1 ^ ((remainder & 1) != 0 ? 0xedb88320 : 0);
}

// kTables[k][byte] is the remainder of that byte with k zero bytes after it.
constexpr auto kTables = [] {
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = times_x(remainder);
      table[byte] = remainder;
    }
  }
  return tables;
}();

uint32_t extend(Portable /*unused*/, uint32_t crc, const uint8_t* data, size_t size) {
  for (; size >= 8; data += 8, size -= 8) {
    uint64_t word = 0;
    std::memcpy(&word, data, sizeof word);
    word ^= crc;
    crc = 0;
    for (size_t k = 0; k < 8; ++k) crc ^= kTables[7 - k][word >> (8 * k) & 255];
  }
  for (; size > 0; --size) crc = kTables[0][(crc ^ *data++) & 255] ^ crc >> 8;
  return crc;
}

#ifdef LABELSCAN_X86
constexpr int64_t power_of_x(int exponent) {
  uint32_t remainder = 1U << 31;
  for (int i = 0; i < exponent; ++i) remainder = times_x(remainder);
  return remainder;
}

// Carry-less multiplication moves 16 bytes to 32 bytes further on, without changing the remainder.
// Multiplying reversed 64-bit by reversed 32-bit polynomials itself adds 33 to the exponent.
LABELSCAN_AVX2 __m128i fold(__m128i earlier, const __m128i* later) {
  constexpr int64_t kFirstHalf = power_of_x(256 + 64 - 33);
  constexpr int64_t kSecondHalf = power_of_x(256 - 33);
  const __m128i factors = _mm_set_epi64x(kSecondHalf, kFirstHalf);
  return _mm_clmulepi64_si128(earlier, factors, 0x00) ^ _mm_clmulepi64_si128(earlier, factors, 0x11) ^
         _mm_loadu_si128(later);
}

LABELSCAN_AVX2 uint32_t extend(Avx2 /*unused*/, uint32_t crc, const uint8_t* data, size_t size) {
  const size_t pairs = size / 32;
  if (pairs < 2) return extend(Portable{}, crc, data, size);
  const auto* blocks = reinterpret_cast<const __m128i*>(data);
  __m128i even = _mm_loadu_si128(blocks) ^ _mm_cvtsi32_si128(static_cast<int>(crc));
  __m128i odd = _mm_loadu_si128(blocks + 1);
  for (size_t pair = 1; pair < pairs; ++pair) {
    even = fold(even, blocks + 2 * pair);
    odd = fold(odd, blocks + 2 * pair + 1);
  }
  std::array<uint8_t, 32> folded{};
  std::memcpy(folded.data(), &even, sizeof even);
  std::memcpy(folded.data() + sizeof even, &odd, sizeof odd);
  return extend(Portable{}, extend(Portable{}, 0, folded.data(), folded.size()), data + 32 * pairs,
                size % 32);
}
#endif

}  // namespace

uint32_t crc32(const uint8_t* data, size_t size) {
  return ~with_best_simd([&](auto simd) { return extend(simd, UINT32_MAX, data, size); });
}

}  // namespace labelscan
