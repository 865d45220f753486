// Makes runs from a PNG without its image, and from pixels in memory for every other raster.
#pragma once

#include <optional>
#include <string_view>

#include "runs/labels.h"
#include "runs/mask.h"

namespace labelscan::runs {

class MaskReader {
 public:
  // The mapping is applied to every label that is read.
  explicit MaskReader(Numbering& numbering, Mapping mapping = {});

  // False where the run decoder declines the file, or it has more than kMostRuns runs.
  bool read_png(std::string_view content, Mask& mask);

  // Appends `count` pixels. Throws std::length_error for a picture with more than kMostLabels values.
  void append(const void* pixels, size_t count, const Element& element, std::string_view palette, Mask& mask);

 private:
  Labeller labeller_for(const Element& element, std::string_view palette, Greys greys);
  const std::array<uint32_t, 256>& byte_labels(std::string_view palette);

  Numbering* numbering_;
  Mapping mapping_;
  bool maps_only_colours_;
  std::vector<uint8_t> stream_;
  std::optional<std::string> byte_palette_;  // That byte_labels_ was made for
  std::array<uint32_t, 256> byte_labels_{};
  std::vector<uint32_t> ends_;
};

}  // namespace labelscan::runs
