// Undoes the filters and counts, at a cost that follows the edges in a mask and not its area.
//
// Rows filtered with None or Sub are counted straight from their runs. The other filters refer to
// the row above, so one row is kept and repainted in place. Each of its pixels is counted in advance,
// as if it stayed the same down to the last row. Only a pixel that changes needs a correction, and
// under Up and Paeth a zero residual after an unchanged pixel changes nothing.
#pragma once

#include "decode/filters.h"
#include "decode/residuals.h"

namespace labelscan::decode {

template <class Ops, uint32_t Bytes, class Counts>
class Rows {
  using Pixel = PixelOf<Bytes>;

 public:
  // `row` has room for `width` pixels and kSlackBytes.
  LABELSCAN_HD Rows(uint32_t width, uint32_t height, Pixel* row, Counts& counts)
      : row_(row), counts_(&counts), width_(width), rows_left_(height) {}

  // Counts each row that is in the sealed window together with the next row's filter. False on a bad filter.
  template <class Window>
  LABELSCAN_HD bool count_available(const Window& window) {
    const uint32_t stride = 1 + width_ * Bytes;
    const uint32_t* run = window.runs() + window.find(position_);
    while (rows_left_ != 0 && position_ + stride + static_cast<uint32_t>(rows_left_ > 1) <= window.size()) {
      const uint32_t filter = run_byte(*run);
      if (filter > kPaeth) return false;
      run += static_cast<int>(run_start(run[1]) == position_ + 1);
      run = count_row(filter, Residuals<Bytes>(run, position_ + 1, position_ + stride));
      position_ += stride;
      --rows_left_;
    }
    return true;
  }

  [[nodiscard]] LABELSCAN_HD uint32_t position() const { return position_; }
  LABELSCAN_HD void rewind(uint32_t bytes) { position_ -= bytes; }
  [[nodiscard]] LABELSCAN_HD bool finished() const { return rows_left_ == 0; }
  // Stretches of equal pixels, with the rows laid end to end.
  [[nodiscard]] LABELSCAN_HD uint32_t runs() const { return runs_; }
  // A measure of the work done.
  [[nodiscard]] LABELSCAN_HD uint32_t steps() const { return steps_; }

 private:
  LABELSCAN_HD const uint32_t* count_row(uint32_t filter, Residuals<Bytes> residuals) {
    if (Counts::kReadsRows && filter < kUp) {  // Such counts look at the kept row in end_row.
      const uint32_t* next = count_alone<true>(filter, residuals, 1);
      kept_ = true;
      end_row(row_[0], row_[width_ - 1]);
      return next;
    }
    if (filter < kUp) {
      if (kept_) drop_kept_row();
      const uint32_t* next = count_alone<false>(filter, residuals, 1);
      kept_ = rows_left_ > 1 && run_byte(*next) >= kUp;
      if (kept_) count_alone<true>(filter, residuals, rows_left_ - 1);
      return next;
    }
    if (!kept_) keep_zeros();
    if (filter == kUp) return repaint<kUp>(residuals);
    return filter == kPaeth ? repaint<kPaeth>(residuals) : repaint<kAverage>(residuals);
  }

  // Counts a None or Sub row `weight` times.
  template <bool Keep>
  LABELSCAN_HD const uint32_t* count_alone(uint32_t filter, Residuals<Bytes> residuals, uint32_t weight) {
    uint32_t x = 0;
    uint32_t first = 0;
    uint32_t left = 0;
    uint32_t edges = 0;
    do {
      const Residual residual = residuals.next();
      const uint32_t length = filter == kSub && residual.pixel != 0 ? 1 : residual.count;
      for (const uint32_t end = x + residual.count; x < end; x += length) {
        const uint32_t pixel = add_bytes<Bytes>(filter == kSub ? left : 0, residual.pixel);
        if constexpr (Keep) Ops::paint(row_ + x, length, static_cast<Pixel>(pixel));
        counts_->add(pixel, length * weight);
        edges += static_cast<uint32_t>(pixel != left);
        first = x == 0 ? pixel : first;
        left = pixel;
      }
    } while (!residuals.done());
    edges_ = edges;
    steps_ += edges;
    if constexpr (!Keep) end_row(first, left);
    return residuals.next_run();
  }

  // Turns the kept row into the next one, and corrects the counts. An example under the Up filter, with
  // 3 rows left including this one:
  //
  //   kept row    7 7 7 7 2 2    already counted to the bottom: 7 twelve times, 2 six times
  //   residuals   0 0 0 1 0 0    three zeros after an unchanged pixel: skipped in one step
  //   new row     7 7 7 8 2 2    the 8 takes 3 from the count of 7, and adds 3 to its own
  //
  // `edges` follows along: the old row had an edge where `up` differs from `diagonal`, and the new one
  // has one where `pixel` differs from `left`.
  template <Filter Kind>
  LABELSCAN_HD const uint32_t* repaint(Residuals<Bytes> residuals) {
    Pixel* const row = row_;
    Counts& counts = *counts_;
    const uint32_t weight = rows_left_;
    uint32_t edges = edges_;
    uint32_t steps = 0;
    uint32_t x = 0;
    uint32_t left = 0;
    uint32_t diagonal = 0;
    do {
      const Residual residual = residuals.next();
      const uint32_t end = x + residual.count;
      do {
        const uint32_t up = row[x];
        const uint32_t pixel = add_bytes<Bytes>(predict<Bytes, Kind>(left, up, diagonal), residual.pixel);
        edges += static_cast<uint32_t>(pixel != left) - static_cast<uint32_t>(up != diagonal);
        if (Kind != kAverage && residual.pixel == 0 && pixel == up) {
          x = end;
          left = diagonal = row[end - 1];
          break;
        }
        // While the row above stays the same, so does this pixel, if it predicts itself.
        uint32_t length = 1;
        if (Kind == kUp || (Kind == kPaeth ? residual.pixel == 0 : pixel == left)) {
          length = Ops::repaint(row + x, end - x, static_cast<Pixel>(pixel));
        } else {
          row[x] = static_cast<Pixel>(pixel);
        }
        counts.add(up, 0 - length * weight);
        counts.add(pixel, length * weight);
        ++steps;
        x += length;
        left = pixel;
        diagonal = up;
      } while (x < end);
    } while (!residuals.done());
    edges_ = edges;
    steps_ += steps;
    end_row(row[0], left);
    return residuals.next_run();
  }

  // The row above the first.
  LABELSCAN_HD void keep_zeros() {
    Ops::paint(row_, width_, Pixel{0});
    counts_->add(0, width_ * rows_left_);
    kept_ = true;
  }

  LABELSCAN_HD void drop_kept_row() {
    for (uint32_t x = 0; x < width_; ++steps_) {
      const uint32_t length = Ops::run_length(row_ + x, width_ - x);
      counts_->add(row_[x], 0 - length * rows_left_);
      x += length;
    }
  }

  LABELSCAN_HD void end_row(uint32_t first, uint32_t last) {
    runs_ += edges_ - static_cast<uint32_t>(first != 0) +
             static_cast<uint32_t>(runs_ == 0 || first != last_pixel_);
    last_pixel_ = last;
    counts_->end_row(last);
  }

  Pixel* row_;
  Counts* counts_;
  uint32_t width_;
  uint32_t rows_left_;
  uint32_t position_ = 0;  // Of the next row in the window.
  bool kept_ = false;      // Whether row_ holds the row above.
  // Pixels of the latest row that differ from their left neighbour, or the first from 0.
  uint32_t edges_ = 0;
  uint32_t last_pixel_ = 0;
  uint32_t runs_ = 0;
  uint32_t steps_ = 0;
};

}  // namespace labelscan::decode
