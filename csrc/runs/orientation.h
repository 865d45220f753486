// Proves that one mask is another, flipped or turned.
#pragma once

#include <optional>

#include "runs/mask.h"

namespace labelscan::runs {

// The new mask's axis k runs along the old one's axis `axes[k]`, backwards where `reversed[k]`.
struct Orientation {
  std::array<size_t, 3> axes{0, 1, 2};
  std::array<bool, 3> reversed{};
};

// The first of the 8 orientations of a picture, or the 48 of a volume, under which every pixel is equal.
// The unchanged one comes first. Both masks are whole, and share a Numbering.
std::optional<Orientation> find_orientation(const Mask& old_mask, const Mask& new_mask);

}  // namespace labelscan::runs
