#include "runs/fingerprint.h"

#include <algorithm>

namespace labelscan::runs {
namespace {

// The weight of the pixels from x to y is table[y] - table[x].
void fill_table(std::vector<Fingerprint::Sums>& table, uint64_t side) {
  if (table.size() == side + 1) return;
  table.resize(side + 1);
  for (uint64_t x = 0; x <= side; ++x)
    table[x] = {mix(2 * x), 0 - mix(2 * (side - x)), mix(2 * x + 1), 0 - mix(2 * (side - x) + 1)};
}

}  // namespace

void Fingerprint::begin(uint32_t height, uint32_t width) {
  fill_table(across_, width);
  fill_table(down_, height);
  sums_ = {};
  rows_ = 0;
}

void Fingerprint::add_row(const Sums& row) {
  const size_t height = down_.size() - 1;
  const size_t y = rows_ % height;
  const uint64_t plane = mix(~(rows_++ / height)) | 1;
  for (size_t k = 0; k < sums_.size(); ++k) {
    // The first four pair a(x) with b(y). The others, which are transposed, pair b(x) with a(y).
    const size_t other = (k < 4 ? 2 : 0) + k % 2;
    sums_[k] += row[k / 2] * (down_[y + 1][other] - down_[y][other]) * plane;
  }
}

uint64_t Fingerprint::value() const {
  const auto [shorter, longer] = std::minmax({across_.size(), down_.size()});
  return mix(*std::min_element(sums_.begin(), sums_.end()) ^ mix(shorter << 32 | longer)) | 1;
}

}  // namespace labelscan::runs
