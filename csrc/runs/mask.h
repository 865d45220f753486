// A mask as rows of runs. Whatever is asked of it costs in proportion to its edges, not its area.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace labelscan::runs {

// Whole masks are kept up to this many runs, which is 32 MB.
constexpr size_t kMostRuns = size_t{1} << 22;

// Plane, row and column. A picture has one plane.
using Point = std::array<int64_t, 3>;

struct Run {
  uint32_t end;    // The column after its last pixel. It starts where the run before it ends, or at 0.
  uint32_t label;  // A number from a Numbering.
};

// Each row is covered by runs, of which no two neighbours have the same label.
class Mask {
 public:
  Mask() = default;
  explicit Mask(const Point& sides) { reset(sides); }

  // Keeps the memory, so that a batch of files allocates once.
  void reset(const Point& sides) {
    sides_ = sides;
    row_starts_.assign(1, 0);
    size_ = 0;
  }

  void set_planes(int64_t planes) { sides_[0] = planes; }

  [[nodiscard]] const Point& sides() const { return sides_; }
  [[nodiscard]] uint32_t width() const { return static_cast<uint32_t>(sides_[2]); }
  [[nodiscard]] size_t rows() const { return row_starts_.size() - 1; }  // The finished ones
  [[nodiscard]] size_t size() const { return size_; }                   // In runs

  // A row's first run. The next row's follows its last.
  [[nodiscard]] const Run* row(size_t number) const { return runs_.data() + row_starts_[number]; }
  [[nodiscard]] size_t row_number(const Point& point) const { return point[0] * sides_[1] + point[1]; }

  [[nodiscard]] const Run* run_at(const Point& point) const {
    const size_t number = row_number(point);
    return std::partition_point(row(number), row(number + 1),
                                [&](const Run& run) { return run.end <= point[2]; });
  }

  // The pixel after a run that does not end its row.
  [[nodiscard]] Point point_after(size_t run) const {
    const auto row = std::upper_bound(row_starts_.begin(), row_starts_.end(), run) - row_starts_.begin() - 1;
    return {row / sides_[1], row % sides_[1], runs_[run].end};
  }

  // Adds pixels in reading order, over as many rows as they fill.
  void append(uint32_t label, uint64_t length) {
    while (length != 0) {
      const bool row_begun = size_ != row_starts_.back();
      const uint32_t start = row_begun ? runs_[size_ - 1].end : 0;
      const auto end = static_cast<uint32_t>(std::min<uint64_t>(width(), start + length));
      if (row_begun && runs_[size_ - 1].label == label) --size_;
      *make_room(1) = {end, label};
      ++size_;
      if (end == width()) row_starts_.push_back(size_);
      length -= end - start;
    }
  }

  // For a decoder that writes a whole row itself: where it may put `count` runs. This moves earlier rows.
  Run* make_room(size_t count) {
    if (size_ + count > runs_.size()) runs_.resize(std::max(size_ + count, runs_.size() * 3 / 2));
    return runs_.data() + size_;
  }

  void finish_row(const Run* end) {
    size_ = end - runs_.data();
    row_starts_.push_back(size_);
  }

  // Frees the room of the first rows. The later ones take their numbers.
  void drop_rows(size_t count) {
    if (count == 0) return;
    const size_t dropped = row_starts_[count];
    std::copy(runs_.data() + dropped, runs_.data() + size_, runs_.data());
    size_ -= dropped;
    row_starts_.erase(row_starts_.begin(), row_starts_.begin() + static_cast<ptrdiff_t>(count));
    for (size_t& start : row_starts_) start -= dropped;
  }

 private:
  Point sides_{};
  std::vector<Run> runs_;  // The first size_ are in use.
  std::vector<size_t> row_starts_{0};
  size_t size_ = 0;
};

// Calls visit(start, end, label_a, label_b) for each stretch in which neither mask changes, through `rows`
// rows from the runs `a` and `b`.
template <class Visit>
void merge_rows(const Run* a, const Run* b, uint32_t width, size_t rows, Visit&& visit) {
  // Arithmetic takes the place of branches, which would be mispredicted at every other run.
  for (uint32_t start = 0; rows != 0;) {
    const Run one = *a;
    const Run other = *b;
    const uint32_t end = std::min(one.end, other.end);
    a += static_cast<size_t>(one.end <= other.end);
    b += static_cast<size_t>(other.end <= one.end);
    visit(start, end, one.label, other.label);
    const auto row_ends = static_cast<uint32_t>(end == width);
    rows -= row_ends;
    start = end & (row_ends - 1);
  }
}

// Up to `count` pixels that differ from their left neighbour, spread over the mask.
inline std::vector<Point> sample_edges(const Mask& mask, size_t count) {
  std::vector<Point> edges;
  const Run* runs = mask.row(0);
  for (size_t run = 0; run < mask.size(); ++run) {
    if (runs[run].end == mask.width()) continue;
    edges.push_back(mask.point_after(run));
    run += (mask.size() - mask.rows()) / count;
    if (edges.size() == count) break;
  }
  return edges;
}

}  // namespace labelscan::runs
