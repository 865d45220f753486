// Undoes PNG row filters on whole rows, for files whose bytes make no long runs.
#pragma once

#include <cstddef>
#include <cstdint>

namespace labelscan {

constexpr uint32_t kUnfilterRows = 16;  // Worked on at once, so multiples are the quickest.

struct FilteredRows {
  const uint8_t* data;  // Each row is a filter byte, then row_bytes of residuals.
  size_t rows;
  size_t row_bytes;
  size_t pixel_bytes;  // 1, 2, 3, 4, 6 or 8
};

// Writes rows * row_bytes to `out`. `above` is the row before the first, or zeros.
// Throws std::invalid_argument for a filter byte above 4.
void unfilter(const FilteredRows& filtered, const uint8_t* above, uint8_t* out);

}  // namespace labelscan
