// A hash of a raster that is the same under all eight flips and turns of its planes.
//
// It is the sum over all pixels of hash(label) * a(x) * b(y) * c(plane), modulo 2^64, with random weights.
// The weights are differences of a table, so a run costs the same whatever its length. The sum is taken for
// each orientation, and the least is kept.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace labelscan::runs {

// The finaliser of SplitMix64. Saved censuses hold fingerprints, so none of this may change.
constexpr uint64_t mix(uint64_t bits) {
  bits += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

class Fingerprint {
 public:
  using Sums = std::array<uint64_t, 4>;  // For a and b, each forwards and backwards

  // Keeps its tables while the sides stay the same.
  void begin(uint32_t height, uint32_t width);

  // Adds the edge before column x, where the hash of the label changes by `drop`. Outside, the hash is 0.
  void add_edge(Sums& row, uint32_t x, uint64_t drop) const {
    for (size_t k = 0; k < row.size(); ++k) row[k] += drop * across_[x][k];
  }

  void add_row(const Sums& row);

  // Never 0.
  [[nodiscard]] uint64_t value() const;

 private:
  std::vector<Sums> across_;
  std::vector<Sums> down_;
  std::array<uint64_t, 8> sums_{};
  uint64_t rows_ = 0;
};

}  // namespace labelscan::runs
