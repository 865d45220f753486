// The little that a range check needs to know about any number of elements.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tensor/element.h"

namespace labelscan::tensor {

// Ascending canonical bits.
struct Ignored {
  const uint64_t* values = nullptr;
  size_t size = 0;
};

// Survey{} is the survey of nothing. It has no constructor, so that it can live in shared memory.
struct Survey {
  uint64_t seen;
  uint64_t kept;             // Elements that are not ignored. The other fields describe only those.
  uint64_t fractions;        // Including nan and the infinities.
  uint64_t highest;          // A rank.
  uint64_t lowest_inverted;  // ~rank, so that it also starts at zero and only grows.

  LABELSCAN_HD void add(const Encoding& encoding, const Ignored& ignored, uint64_t stored, uint64_t count) {
    seen += count;
    const uint64_t bits = encoding.canonical(stored);
    if (count == 0 || index_among(ignored.values, ignored.size, bits) < ignored.size) return;
    const uint64_t rank = encoding.rank(bits);
    merge({0, count, encoding.is_whole(bits) ? 0 : count, rank, ~rank});
  }

  LABELSCAN_HD void merge(const Survey& other) {
    seen += other.seen;
    kept += other.kept;
    fractions += other.fractions;
    highest = most(highest, other.highest);
    lowest_inverted = most(lowest_inverted, other.lowest_inverted);
  }
};

}  // namespace labelscan::tensor
