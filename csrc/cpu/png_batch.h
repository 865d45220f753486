// A batch of PNGs going in, and its part of the census coming out. The CPU and the GPU share both.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "cpu/batch.h"
#include "cpu/png_file.h"

namespace labelscan {

using PngInputs = BatchInputs;

struct PngBatch : Batch<PngEncoding> {
  // Does nothing for a declined file, or for counts that do not add up to its size.
  void add(size_t input, const PngFile& file, decode::Outcome outcome, const decode::PixelCount* found);
  void add(size_t input, const PngFile& file, const Counts& counts);

 private:
  void end_png(size_t input, const PngFile& file, uint32_t runs);
};

// Of an image of 8 or 16 bits.
inline Element pixel_element(const decode::Image& image, uint32_t depth) {
  return {'u', depth / 8, true, image.pixel_bits / depth};
}

// Calls count(batch, file, stream) for each input that parses, with `batch.tried` as its number.
template <class Count>
PngBatch count_each(PngInputs& inputs, Noise noise, Count count) {
  PngBatch batch;
  std::vector<uint8_t> stream;
  for (; inputs.should_try(batch.tried); ++batch.tried) {
    const std::optional<std::string_view> content = inputs.load(batch.tried, kLargestBatchedFile);
    if (!content) continue;
    stream.resize(std::max(stream.size(), content->size() + decode::kSlackBytes));
    if (const std::optional<PngFile> file = parse_png(*content, stream.data(), noise))
      count(batch, *file, stream.data());
  }
  return batch;
}

}  // namespace labelscan
