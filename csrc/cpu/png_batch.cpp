#include "cpu/png_batch.h"

namespace labelscan {

bool PngInputs::should_try(size_t index) const {
  constexpr std::chrono::milliseconds kLongestTurn(250);
  if (index >= paths_.size() + contents_.size()) return false;
  return index == 0 || std::chrono::steady_clock::now() - start_ < kLongestTurn;
}

std::optional<std::string_view> PngInputs::load(size_t index, size_t limit) {
  if (!paths_.empty()) return reader_.read(paths_[index], limit, kPngSignature);
  if (contents_[index].size() > limit) return std::nullopt;
  return contents_[index];
}

void PngBatch::add(size_t input, const PngFile& file, decode::Outcome outcome,
                   const decode::PixelCount* found) {
  const decode::Image& image = file.image;
  const decode::PixelCount* const end = found + outcome.distinct;
  uint64_t pixels = 0;
  for (const auto* one = found; one != end; ++one) pixels += one->count;
  if (pixels != uint64_t{image.width} * image.height) return;

  if (image.pixel_bits <= 8) {
    for (const auto* one = found; one != end; ++one)
      entries.push_back({{Kind::kWhole, one->pixel}, one->count});
  } else {
    // The tally knows when colours are really grey, and when alpha matters.
    Tally tally;
    const Element element = pixel_element(image, file.encoding.depth);
    for (const auto* one = found; one != end; ++one) tally.add_repeated(one->pixel, one->count, element);
    const std::vector<Counted> ascending = tally.counts().ascending;
    entries.insert(entries.end(), ascending.begin(), ascending.end());
  }
  end_answer(input, file, outcome.runs);
}

void PngBatch::add(size_t input, const PngFile& file, const Counts& counts) {
  if (counts.other.count != 0) others[answers.size()] = counts.other;
  entries.insert(entries.end(), counts.ascending.begin(), counts.ascending.end());
  end_answer(input, file, static_cast<uint32_t>(counts.runs));
}

void PngBatch::end_answer(size_t input, const PngFile& file, uint32_t runs) {
  const decode::Image& image = file.image;
  const size_t shape = shapes.try_emplace({image.height, image.width}, shapes.size()).first->second;
  const size_t encoding = encodings.try_emplace(file.encoding, encodings.size()).first->second;
  // Below 8 bits the decoders see runs of bytes, not of pixels.
  answers.push_back({input, shape, encoding, entries.size(), file.encoding.depth < 8 ? 0 : runs});
}

}  // namespace labelscan
