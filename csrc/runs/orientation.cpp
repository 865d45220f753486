#include "runs/orientation.h"

namespace labelscan::runs {
namespace {

Point source_of(const Point& point, const Orientation& orientation, const Point& new_sides) {
  Point source{};
  for (size_t k = 0; k < 3; ++k)
    source[orientation.axes[k]] = orientation.reversed[k] ? new_sides[k] - 1 - point[k] : point[k];
  return source;
}

// Moves the last axis to the front, so that the runs follow what were the columns. A column's run ends
// wherever two neighbouring rows differ. Nothing if the result has too many runs.
std::optional<Mask> rolled(const Mask& mask) {
  std::vector<std::vector<Run>> columns(mask.width());
  size_t size = 0;
  for (size_t row = 1; row <= mask.rows() && size <= kMostRuns; ++row) {
    const bool last = row == mask.rows();
    merge_rows(mask.row(row - 1), mask.row(last ? row - 1 : row), mask.width(), 1,
               [&](uint32_t start, uint32_t end, uint32_t above, uint32_t below) {
                 if (above == below && !last) return;
                 for (uint32_t x = start; x < end; ++x)
                   columns[x].push_back({static_cast<uint32_t>(row), above});
                 size += end - start;
               });
  }
  if (size > kMostRuns) return std::nullopt;
  Mask result({mask.sides()[2], mask.sides()[0], mask.sides()[1]});
  for (const std::vector<Run>& column : columns) {
    uint32_t start = 0;
    for (const Run& run : column) {
      result.append(run.label, run.end - start);
      start = run.end;
    }
  }
  return result;
}

bool rows_equal(const Mask& a, size_t a_row, const Mask& b, size_t b_row, bool mirrored) {
  const Run* one = a.row(a_row);
  const Run* other = b.row(b_row);
  const ptrdiff_t size = a.row(a_row + 1) - one;
  if (size != b.row(b_row + 1) - other) return false;
  for (ptrdiff_t i = 0; i < size; ++i) {
    const ptrdiff_t j = mirrored ? size - 1 - i : i;
    const uint32_t end = mirrored ? a.width() - (j == 0 ? 0 : one[j - 1].end) : one[j].end;
    if (one[j].label != other[i].label || end != other[i].end) return false;
  }
  return true;
}

bool all_equal(const Mask& old_mask, const Mask& new_mask, Orientation orientation) {
  std::optional<Mask> turned;
  while (orientation.axes[2] != 2) {
    const Mask& before = turned ? *turned : old_mask;
    turned = before.width() <= kMostRuns ? rolled(before) : std::nullopt;
    if (!turned) return false;
    for (size_t& axis : orientation.axes) axis = (axis + 1) % 3;
  }
  const Mask& source = turned ? *turned : old_mask;
  const Point& sides = new_mask.sides();
  for (Point point{}; point[0] < sides[0]; ++point[0]) {
    for (point[1] = 0; point[1] < sides[1]; ++point[1]) {
      const size_t source_row = source.row_number(source_of(point, orientation, sides));
      if (!rows_equal(source, source_row, new_mask, new_mask.row_number(point), orientation.reversed[2]))
        return false;
    }
  }
  return true;
}

// An axis of one pixel is never reversed, and a picture's single plane stays in front.
bool is_possible(const Orientation& orientation, const Point& old_sides, const Point& new_sides) {
  for (size_t k = 0; k < 3; ++k) {
    if (new_sides[k] != old_sides[orientation.axes[k]]) return false;
    if (new_sides[k] == 1 && orientation.reversed[k]) return false;
  }
  return orientation.axes[0] == 0 || old_sides[0] > 1 || new_sides[0] > 1;
}

}  // namespace

std::optional<Orientation> find_orientation(const Mask& old_mask, const Mask& new_mask) {
  // A few pixels at edges rule out nearly every wrong orientation, before any mask is turned.
  constexpr size_t kProbes = 8;
  const std::vector<Point> edges = sample_edges(new_mask, kProbes);
  Orientation orientation;
  const auto agrees = [&](const Point& point) {
    return new_mask.run_at(point)->label ==
           old_mask.run_at(source_of(point, orientation, new_mask.sides()))->label;
  };
  const auto edge_agrees = [&](const Point& edge) {
    return agrees(edge) && agrees({edge[0], edge[1], edge[2] - 1});
  };
  do {
    for (unsigned flips = 0; flips < 8; ++flips) {
      orientation.reversed = {(flips & 4) != 0, (flips & 2) != 0, (flips & 1) != 0};
      if (is_possible(orientation, old_mask.sides(), new_mask.sides()) &&
          std::all_of(edges.begin(), edges.end(), edge_agrees) && all_equal(old_mask, new_mask, orientation))
        return orientation;
    }
  } while (std::next_permutation(orientation.axes.begin(), orientation.axes.end()));
  return std::nullopt;
}

}  // namespace labelscan::runs
