#include "runs/shift.h"

#include <cmath>
#include <cstdlib>

namespace labelscan::runs {
namespace {

struct Box {
  Point first;
  Point end;
};

Point operator+(const Point& a, const Point& b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }

// A pixel of `box` in the old mask that is not found `step` further in the new one.
std::optional<Point> find_difference(const Mask& old_mask, const Mask& new_mask, const Point& step,
                                     const Box& box) {
  for (Point point = box.first; point[0] < box.end[0]; ++point[0]) {
    for (point[1] = box.first[1]; point[1] < box.end[1]; ++point[1]) {
      const Run* before = old_mask.row(old_mask.row_number(point));
      const Run* after = new_mask.row(new_mask.row_number(point + step));
      while (before->end <= point[2]) ++before;
      while (after->end <= point[2] + step[2]) ++after;
      for (int64_t x = point[2]; x < box.end[2]; ++before, ++after) {
        if (before->label != after->label) return Point{point[0], point[1], x};
        x = std::min<int64_t>(before->end, box.end[2]);
        const int64_t moved_end = std::min(after->end - step[2], box.end[2]);
        if (x != moved_end) return Point{point[0], point[1], std::min(x, moved_end)};
      }
    }
  }
  return std::nullopt;
}

// Tries steps on a few pixels first. Each pixel that refutes a step later joins those few.
class Trial {
 public:
  Trial(const Mask& old_mask, const Mask& new_mask, std::vector<Point> probes)
      : old_(old_mask), new_(new_mask), probes_(std::move(probes)) {}

  bool proves(const Point& step) {
    const Point& sides = old_.sides();
    Box shared{};
    Box inner{};
    for (size_t k = 0; k < 3; ++k) {
      if (2 * std::abs(step[k]) >= sides[k]) return false;
      shared.first[k] = std::max<int64_t>(0, -step[k]);
      shared.end[k] = sides[k] - std::max<int64_t>(0, step[k]);
      inner.first[k] = std::abs(step[k]);
      inner.end[k] = sides[k] - std::abs(step[k]);
    }
    const auto refutes = [&](const Point& probe) {
      for (size_t k = 0; k < 3; ++k) {
        if (probe[k] < shared.first[k] || probe[k] >= shared.end[k]) return false;
      }
      return old_.run_at(probe)->label != new_.run_at(probe + step)->label;
    };
    if (exhausted() || std::any_of(probes_.rbegin(), probes_.rend(), refutes)) return false;
    ++full_tests_;
    const std::optional<Point> difference = find_difference(old_, new_, step, shared);
    if (difference) probes_.push_back(*difference);
    return !difference && find_difference(old_, new_, {}, inner);
  }

  [[nodiscard]] bool exhausted() const { return full_tests_ == kMostFullTests; }

 private:
  static constexpr size_t kMostFullTests = 64;  // Keeps the time linear for patterns that nearly repeat.
  const Mask& old_;
  const Mask& new_;
  std::vector<Point> probes_;
  size_t full_tests_ = 0;
};

// 0, 1, -1, 2, -2 and so on, so that the shortest step is found first.
int64_t next_outwards(int64_t step) { return step > 0 ? -step : 1 - step; }

// Calls try_row(step) for each step in planes and rows, until it gives a result.
template <class TryRow>
std::optional<Point> search_rows(const Point& sides, const Trial& trial, TryRow try_row) {
  for (Point step{}; 2 * std::abs(step[0]) < sides[0]; step[0] = next_outwards(step[0])) {
    for (step[1] = 0; 2 * std::abs(step[1]) < sides[1]; step[1] = next_outwards(step[1])) {
      if (trial.exhausted()) return std::nullopt;
      if (const std::optional<Point> found = try_row(step)) return found;
    }
  }
  return std::nullopt;
}

// Looks for one edge of the old mask among the new one's edges between the same two labels.
std::optional<Point> follow_edge(const Mask& old_mask, const Mask& new_mask, const Point& edge,
                                 Trial& trial) {
  const Run* right = old_mask.run_at(edge);
  const Point& sides = old_mask.sides();
  return search_rows(sides, trial, [&](Point step) -> std::optional<Point> {
    const Point there = edge + step;
    if (there[0] < 0 || there[0] >= sides[0] || there[1] < 0 || there[1] >= sides[1]) return std::nullopt;
    for (const Run* run = new_mask.row(new_mask.row_number(there)); run->end != sides[2]; ++run) {
      step[2] = run->end - edge[2];
      if (run->label == right[-1].label && run[1].label == right->label && trial.proves(step)) return step;
    }
    return std::nullopt;
  });
}

}  // namespace

std::optional<Point> find_shift(const Mask& old_mask, const Mask& new_mask) {
  constexpr size_t kProbes = 16;
  const Point& sides = old_mask.sides();
  std::vector<Point> edges = sample_edges(old_mask, kProbes);
  Trial trial(old_mask, new_mask, edges);
  if (edges.empty()) {
    return search_rows(sides, trial, [&](const Point& step) {
      return trial.proves(step) ? std::optional(step) : std::nullopt;
    });
  }
  // A step can take an edge out of the mask, so the central one is followed first, and then two others.
  const auto off_centre = [&](const Point& edge) {
    double farthest = 0;
    for (size_t k = 0; k < 3; ++k)
      farthest = std::max(
          farthest, std::fabs((static_cast<double>(edge[k]) + 0.5) / static_cast<double>(sides[k]) - 0.5));
    return farthest;
  };
  const Point central = *std::min_element(edges.begin(), edges.end(), [&](const Point& a, const Point& b) {
    return off_centre(a) < off_centre(b);
  });
  for (const Point& edge : {central, edges.front(), edges.back()}) {
    if (const std::optional<Point> step = follow_edge(old_mask, new_mask, edge, trial)) return step;
  }
  return std::nullopt;
}

}  // namespace labelscan::runs
