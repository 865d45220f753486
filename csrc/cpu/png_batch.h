// A batch of PNGs going in, and its part of the census coming out. The CPU and the GPU share both.
#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cpu/file_reader.h"
#include "cpu/png_file.h"
#include "cpu/tally.h"

namespace labelscan {

// Files on disk, or in memory.
class PngInputs {
 public:
  explicit PngInputs(std::vector<std::string> paths) : paths_(std::move(paths)) {}
  explicit PngInputs(std::vector<std::string_view> contents) : contents_(std::move(contents)) {}

  // Whether to go on to input `index`. A slow batch ends early, so that Ctrl-C and progress get a turn.
  [[nodiscard]] bool should_try(size_t index) const;
  // Valid until the next call.
  std::optional<std::string_view> load(size_t index, size_t limit);

 private:
  std::vector<std::string> paths_;
  std::vector<std::string_view> contents_;
  FileReader reader_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

struct PngBatch {
  struct Answer {
    size_t input;
    size_t shape;
    size_t encoding;
    size_t entries_end;
    uint32_t runs;
  };

  size_t tried = 0;  // The inputs before this one were answered or declined.
  std::vector<Answer> answers;
  std::vector<Counted> entries;
  std::map<size_t, Other> others;                          // By answer, for the few with too many values.
  std::map<std::pair<uint32_t, uint32_t>, size_t> shapes;  // Height and width, with their number.
  std::map<PngEncoding, size_t> encodings;

  // Does nothing for a declined file, or for counts that do not add up to its size.
  void add(size_t input, const PngFile& file, decode::Outcome outcome, const decode::PixelCount* found);
  void add(size_t input, const PngFile& file, const Counts& counts);

 private:
  void end_answer(size_t input, const PngFile& file, uint32_t runs);
};

// Of an image of 8 or 16 bits.
inline Element pixel_element(const decode::Image& image, uint32_t depth) {
  return {'u', depth / 8, true, image.pixel_bits / depth};
}

// Calls count(batch, file, stream) for each input that parses, with `batch.tried` as its number.
template <class Count>
PngBatch count_each(PngInputs& inputs, Noise noise, Count count) {
  constexpr size_t kLargestFile = 16 << 20;  // The general reader streams larger ones.
  PngBatch batch;
  std::vector<uint8_t> stream;
  for (; inputs.should_try(batch.tried); ++batch.tried) {
    const std::optional<std::string_view> content = inputs.load(batch.tried, kLargestFile);
    if (!content) continue;
    stream.resize(std::max(stream.size(), content->size() + decode::kSlackBytes));
    if (const std::optional<PngFile> file = parse_png(*content, stream.data(), noise))
      count(batch, *file, stream.data());
  }
  return batch;
}

}  // namespace labelscan
