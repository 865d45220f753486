// Counts the labels of a PNG's zlib stream without producing the image, or declines.
// CPU threads and CUDA threads both run this; a Config gives each its sizes and inner steps.
#pragma once

#include "decode/adler.h"
#include "decode/inflate.h"
#include "decode/pixel_counts.h"
#include "decode/rows.h"

namespace labelscan::decode {

// A valid header of a PNG that is not interlaced.
struct Image {
  uint32_t width;
  uint32_t height;
  uint32_t pixel_bits;
  uint32_t stream_size;

  [[nodiscard]] LABELSCAN_HD uint64_t row_bytes() const { return (uint64_t{width} * pixel_bits + 7) / 8; }
  [[nodiscard]] LABELSCAN_HD uint32_t pixel_bytes() const { return (pixel_bits + 7) / 8; }
  [[nodiscard]] LABELSCAN_HD uint32_t padding_bits() const { return (0 - width * pixel_bits) % 8; }
};

struct Outcome {
  uint32_t distinct;  // Zero means declined.
  uint32_t runs;
};

// Needs no initial values.
template <class Config>
struct Scratch {
  typename RunWindow<Config>::Storage window;
  union {
    uint8_t of_bytes[Config::kRowBytes + kSlackBytes];
    uint16_t of_pairs[(Config::kRowBytes + kSlackBytes) / 2];
    uint32_t of_words[(Config::kRowBytes + kSlackBytes) / 4];
  } row;
  union {
    ByteCounts narrow;
    WideCounts<Config::kMostPixels> wide;
  } counts;
};

// Limits the decoder's work on one file. Each 8 inflated bytes pay for one step, and at most kMostSaved
// unused steps carry over. A file that overspends is noise, which the dense decoder counts sooner.
class WorkBudget {
 public:
  static constexpr uint32_t kRunsPerRound = 2048;
  static constexpr uint32_t kBlocksPerRound = 16;

  // The totals so far, and the bytes since the last call.
  LABELSCAN_HD bool allows(uint32_t runs, uint32_t steps, uint32_t blocks, uint32_t new_bytes) {
    const uint32_t spent = runs + steps + kBlockCost * blocks;
    saved_ = least<int64_t>(kMostSaved, saved_ + new_bytes / kBytesPerStep - (spent - spent_));
    spent_ = spent;
    return saved_ >= 0;
  }

  [[nodiscard]] LABELSCAN_HD uint32_t spent() const { return spent_; }

 private:
  static constexpr uint32_t kBytesPerStep = 8;
  static constexpr uint32_t kBlockCost = 16;
  static constexpr int64_t kMostSaved = 24576;
  int64_t saved_ = kMostSaved;
  uint32_t spent_ = 0;
};

template <class Config>
LABELSCAN_HD bool fits(const Image& image) {
  static_assert(Config::kMostPixels >= 256 &&
                2 * (Config::kRowBytes + kFarthestMatch) <= Config::kWindowBytes);
  const uint64_t kept_bytes = image.pixel_bits == 24 ? uint64_t{image.width} * 4 : image.row_bytes();
  return image.pixel_bits <= 32 && kept_bytes <= Config::kRowBytes &&
         (image.row_bytes() + 1) * image.height <= Config::kMostBytes &&
         uint64_t{image.width} * image.height <= UINT32_MAX;
}

// Gives every row to `counts`. Returns the image's number of runs, or 0 to decline it.
template <class Config, uint32_t Bytes, class Counts>
LABELSCAN_HD uint32_t decode_rows(const Image& image, Inflater<Config>& inflater, RunWindow<Config>& window,
                                  PixelOf<Bytes>* row, Counts& counts) {
  using Ops = typename Config::Ops;
  using Window = RunWindow<Config>;
  using State = typename Inflater<Config>::State;
  const auto row_bytes = static_cast<uint32_t>(image.row_bytes());
  Rows<Ops, Bytes, Counts> rows(row_bytes / Bytes, image.height, row, counts);
  Adler32 adler;
  WorkBudget budget;
  uint32_t runs = 0;
  while (inflater.state() != State::kFinished) {
    if (window.size() >= Window::kByteLimit ||
        window.last() + WorkBudget::kRunsPerRound > Window::kRunLimit) {
      rows.rewind(window.slide(rows.position()));
      if (window.last() + WorkBudget::kRunsPerRound > Window::kRunLimit) return 0;
    }
    const uint32_t first = window.last();
    const uint32_t start = window.size();
    inflater.inflate(window, first + WorkBudget::kRunsPerRound, WorkBudget::kBlocksPerRound);
    if (inflater.state() == State::kFailed) return 0;
    window.seal();
    const bool valid = Ops::call([&] {
      adler.add(window.runs() + first, window.last() - first + 1, start, window.size());
      auto own = rows;  // A copy cannot alias the row's bytes, so it stays in registers.
      const bool filters_known = own.count_available(window);
      rows = own;
      return filters_known;
    });
    runs += window.last() - first;
    if (!valid || counts.overflowed() || (rows.finished() && rows.position() != window.size())) return 0;
    if (!budget.allows(runs, rows.steps(), inflater.blocks(), window.size() - start)) return 0;
    if (budget.spent() > Config::kMostSteps) return 0;
  }
  return rows.finished() && inflater.ends_with(adler.value()) ? rows.runs() : 0;
}

template <class Config, uint32_t Bytes, class Counts>
LABELSCAN_HD Outcome count_stream(const Image& image, Inflater<Config>& inflater, RunWindow<Config>& window,
                                  PixelOf<Bytes>* row, Counts& counts, PixelCount* out) {
  counts.clear();
  const uint32_t runs = decode_rows<Config, Bytes>(image, inflater, window, row, counts);
  if (runs == 0) return {};
  return {counts.list(image.pixel_bits, image.padding_bits(), out), runs};
}

// As count_png, for an image that fits and whose pixel_bytes() is Bytes. A GPU has a kernel for each.
template <class Config, uint32_t Bytes>
LABELSCAN_HD Outcome count_png_of_width(const Image& image, const uint8_t* stream, BlockCodes<Config>& codes,
                                        Scratch<Config>& scratch, PixelCount* out) {
  Inflater<Config> inflater(stream, image.stream_size, codes);
  RunWindow<Config> window(scratch.window);
  auto& row = scratch.row;
  auto& counts = scratch.counts;
  if constexpr (Bytes == 1) {
    return count_stream<Config, 1>(image, inflater, window, row.of_bytes, counts.narrow, out);
  } else if constexpr (Bytes == 2) {
    return count_stream<Config, 2>(image, inflater, window, row.of_pairs, counts.wide, out);
  } else {
    return count_stream<Config, Bytes>(image, inflater, window, row.of_words, counts.wide, out);
  }
}

// Answers only if the stream is valid, has exactly the image's length, and matches its Adler-32.
// See Bits for what `stream` needs. `out` has room for Config::kMostPixels.
template <class Config>
LABELSCAN_HD Outcome count_png(const Image& image, const uint8_t* stream, BlockCodes<Config>& codes,
                               Scratch<Config>& scratch, PixelCount* out) {
  if (!fits<Config>(image)) return {};
  if (image.pixel_bytes() == 1) return count_png_of_width<Config, 1>(image, stream, codes, scratch, out);
  if (image.pixel_bytes() == 2) return count_png_of_width<Config, 2>(image, stream, codes, scratch, out);
  if (image.pixel_bytes() == 3) return count_png_of_width<Config, 3>(image, stream, codes, scratch, out);
  return count_png_of_width<Config, 4>(image, stream, codes, scratch, out);
}

}  // namespace labelscan::decode
