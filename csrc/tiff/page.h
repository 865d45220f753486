// The one page of an ordinary TIFF. Whatever is odd or damaged is declined, and the general reader sees to
// it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "cpu/tally.h"

namespace labelscan::tiff {

// What becomes a file's traits.
struct Encoding {
  char type = 'u';
  uint32_t sample_bytes = 1;
  uint32_t samples = 1;
  uint32_t colours = 1;  // The samples that make one colour, or 1 where each is a label.
  uint32_t photometric = 1;
  uint32_t orientation = 1;
  std::vector<uint16_t> colour_map;
  std::string nodata;

  [[nodiscard]] auto fields() const {
    return std::tie(type, sample_bytes, samples, colours, photometric, orientation, colour_map, nodata);
  }
  bool operator<(const Encoding& other) const { return fields() < other.fields(); }
};

// A segment is a strip or a tile.
struct Page {
  Encoding encoding;
  bool big_endian = false;
  bool differenced = false;  // Predictor 2
  uint32_t compression = 1;
  uint32_t height = 0;
  uint32_t width = 0;
  uint32_t segment_height = 0;
  uint32_t segment_width = 0;
  std::vector<std::string_view> segments;  // Row by row

  [[nodiscard]] size_t pixel_bytes() const { return size_t{encoding.sample_bytes} * encoding.samples; }
  [[nodiscard]] size_t row_bytes() const { return pixel_bytes() * segment_width; }
  [[nodiscard]] size_t segment_bytes() const { return row_bytes() * segment_height; }
  [[nodiscard]] size_t segments_across() const { return (width + segment_width - 1) / segment_width; }
};

std::optional<Page> parse_page(std::string_view file);

}  // namespace labelscan::tiff
