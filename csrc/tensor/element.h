// Elements as raw bits, so that one loop for each width serves every type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include "decode/portable.h"

namespace labelscan::tensor {

// How to read an element's bits, which are zero-extended to 64.
struct Encoding {
  uint32_t bytes = 1;
  bool is_bool = false;
  uint32_t fraction_bits = 0;  // Not zero for a float.
  uint64_t sign = 0;           // The sign bit, if the type has one.
  uint64_t one = 0;            // The bits of a float's 1 and infinity.
  uint64_t infinity = 0;

  // `type` is NumPy's 'b', 'i', 'u' or 'f', or 'E' for bfloat16.
  static Encoding of(char type, uint32_t bytes) {
    const bool known = type == 'i' || type == 'u' || (type == 'b' && bytes == 1) ||
                       (type == 'f' && bytes > 1) || (type == 'E' && bytes == 2);
    if (!known || (bytes != 1 && bytes != 2 && bytes != 4 && bytes != 8)) {
      throw std::invalid_argument("labels cannot have this element type");
    }
    Encoding encoding{bytes, type == 'b'};
    if (type == 'b' || type == 'u') return encoding;
    encoding.sign = uint64_t{1} << (8 * bytes - 1);
    if (type == 'i') return encoding;
    const uint32_t fraction_bits = type == 'E' ? 7 : bytes == 2 ? 10 : bytes == 4 ? 23 : 52;
    encoding.fraction_bits = fraction_bits;
    encoding.infinity = (encoding.sign - 1) >> fraction_bits << fraction_bits;
    encoding.one = (encoding.sign / 2 - 1) >> fraction_bits << fraction_bits;
    return encoding;
  }

  // One pattern for each value: true is 1, -0.0 is 0, and nan has all bits but the sign.
  [[nodiscard]] LABELSCAN_HD uint64_t canonical(uint64_t bits) const {
    if (is_bool) return bits != 0 ? 1 : 0;
    if (fraction_bits == 0) return bits;
    const uint64_t magnitude = bits & (sign - 1);
    if (magnitude > infinity) return sign - 1;
    return magnitude == 0 ? 0 : bits;
  }

  // Maps canonical bits to a number of the same order as the values, with nan last.
  [[nodiscard]] LABELSCAN_HD uint64_t rank(uint64_t bits) const {
    return fraction_bits != 0 && (bits & sign) != 0 ? ~bits & (sign - 1) : bits ^ sign;
  }

  [[nodiscard]] uint64_t bits_of_rank(uint64_t rank) const {
    return fraction_bits != 0 && (rank & sign) == 0 ? (~rank & (sign - 1)) | sign : rank ^ sign;
  }

  [[nodiscard]] LABELSCAN_HD bool is_whole(uint64_t bits) const {
    if (fraction_bits == 0) return true;
    const uint64_t magnitude = bits & (sign - 1);
    if (magnitude < one) return magnitude == 0;
    if (magnitude >= infinity) return false;
    const uint64_t exponent = (magnitude - one) >> fraction_bits;
    return exponent >= fraction_bits || (magnitude & ((uint64_t{1} << (fraction_bits - exponent)) - 1)) == 0;
  }
};

// Calls visit with a zero of the unsigned type that is `bytes` wide.
template <class Visit>
void with_word(uint32_t bytes, Visit&& visit) {
  if (bytes == 1) return visit(uint8_t{});
  if (bytes == 2) return visit(uint16_t{});
  if (bytes == 4) return visit(uint32_t{});
  return visit(uint64_t{});
}

// The index of `bits` among `size` ascending patterns, or `size`.
LABELSCAN_HD size_t index_among(const uint64_t* ascending, size_t size, uint64_t bits) {
  size_t low = 0;
  for (size_t high = size; low < high;) {
    const size_t middle = low + (high - low) / 2;
    if (ascending[middle] < bits) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low < size && ascending[low] == bits ? low : size;
}

// Replaces each of the ascending, canonical `sources` by its target.
struct Pairs {
  const uint64_t* sources = nullptr;
  const uint64_t* targets = nullptr;
  size_t size = 0;

  [[nodiscard]] LABELSCAN_HD uint64_t apply(const Encoding& encoding, uint64_t bits) const {
    const size_t index = index_among(sources, size, encoding.canonical(bits));
    return index < size ? targets[index] : bits;
  }
};

}  // namespace labelscan::tensor
