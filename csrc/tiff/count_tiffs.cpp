#include "tiff/count_tiffs.h"

#include <cstring>

#include "tiff/predictor.h"
#include "tiff/segments.h"

namespace labelscan::tiff {
namespace {

// Gathers the visible pixels of a few segments, since a strip is often a single row, and counts them.
class PageCounter {
 public:
  std::optional<Counts> count(const Page& page) {
    constexpr size_t kBandBytes = 1 << 14;  // Small enough to stay in the first cache.
    const Encoding& encoding = page.encoding;
    const Element element{encoding.type, encoding.sample_bytes, page.big_endian && !page.differenced,
                          encoding.colours};
    band_.resize(std::max(band_.size(), kBandBytes + page.segment_bytes() + SegmentDecoder::kOvershoot));
    Tally tally;
    size_t held = 0;
    for (size_t segment = 0; segment < page.segments.size(); ++segment) {
      const std::optional<size_t> visible = read_visible(page, segment, band_.data() + held);
      if (!visible) return std::nullopt;
      held += *visible;
      if (held >= kBandBytes || segment + 1 == page.segments.size()) {
        tally.add(band_.data(), held / (element.bytes * element.channels), element);
        held = 0;
      }
    }
    return tally.counts();
  }

 private:
  // Writes a segment's pixels without the padding of an edge tile, and returns their size.
  std::optional<size_t> read_visible(const Page& page, size_t segment, uint8_t* out) {
    const size_t top = segment / page.segments_across() * page.segment_height;
    const size_t left = segment % page.segments_across() * page.segment_width;
    const size_t rows = std::min<size_t>(page.segment_height, page.height - top);
    const size_t columns = std::min<size_t>(page.segment_width, page.width - left);
    const size_t row_bytes = page.row_bytes();
    const size_t visible_bytes = columns * page.pixel_bytes();
    const std::string_view stored = page.segments[segment];
    if (page.compression == kUncompressed) {
      if (stored.size() < rows * row_bytes) return std::nullopt;
      std::memcpy(out, stored.data(), rows * row_bytes);
    } else if (decoder_.decode(page.compression, stored, out, page.segment_bytes()).value_or(0) <
               rows * row_bytes) {
      return std::nullopt;
    }
    for (size_t row = 1; visible_bytes < row_bytes && row < rows; ++row)
      std::memmove(out + row * visible_bytes, out + row * row_bytes, visible_bytes);
    if (page.differenced) {
      const AddUpRow add_up = row_adder(page.encoding.sample_bytes, page.encoding.samples);
      if (add_up == nullptr) return std::nullopt;
      for (size_t row = 0; row < rows; ++row) add_up(out + row * visible_bytes, columns, page.big_endian);
    }
    return rows * visible_bytes;
  }

  SegmentDecoder decoder_;
  std::vector<uint8_t> band_;
};

}  // namespace

Batch<Encoding> count_tiffs(BatchInputs& inputs) {
  Batch<Encoding> batch;
  PageCounter counter;
  for (; inputs.should_try(batch.tried); ++batch.tried) {
    const std::optional<std::string_view> content = inputs.load(batch.tried, kLargestBatchedFile);
    const std::optional<Page> page = content ? parse_page(*content) : std::nullopt;
    const std::optional<Counts> counts = page ? counter.count(*page) : std::nullopt;
    if (!page || !counts) continue;
    batch.add_entries(*counts);
    batch.end_answer(batch.tried, {page->height, page->width}, page->encoding,
                     static_cast<uint32_t>(counts->runs));
  }
  return batch;
}

}  // namespace labelscan::tiff
