// Proves that one mask is another, moved.
#pragma once

#include <optional>

#include "runs/mask.h"

namespace labelscan::runs {

// A step of less than half of each side, such that new[p + step] == old[p] wherever both exist. What moved
// in from outside may be anything, so the masks must also differ away from the borders: otherwise an edit
// at a border of stripes would pass for a step along them. Both masks are whole, and have the same sides.
std::optional<Point> find_shift(const Mask& old_mask, const Mask& new_mask);

}  // namespace labelscan::runs
