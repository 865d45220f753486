// One row's filtered bytes, regrouped from runs of bytes into runs of pixels.
#pragma once

#include "decode/run_window.h"

namespace labelscan::decode {

struct Residual {
  uint32_t pixel;
  uint32_t count;
};

template <uint32_t Bytes>
class Residuals {
 public:
  // `run` holds the byte at `start`, in a sealed window that reaches `end`.
  LABELSCAN_HD Residuals(const uint32_t* run, uint32_t start, uint32_t end)
      : run_(run), at_(start), end_(end) {}

  [[nodiscard]] LABELSCAN_HD bool done() const { return at_ == end_; }

  LABELSCAN_HD Residual next() {
    const uint32_t bytes = least(run_start(run_[1]), end_) - at_;
    if constexpr (Bytes == 1) {
      at_ += bytes;
      return {run_byte(*run_++), bytes};
    }
    if (bytes >= Bytes) {
      const Residual repeated{run_byte(*run_) * (0x01010101U >> (32 - 8 * Bytes)), bytes / Bytes};
      skip(repeated.count * Bytes);
      return repeated;
    }
    uint32_t pixel = 0;
    for (uint32_t shift = 0; shift < 8 * Bytes; shift += 8) {
      pixel |= run_byte(*run_) << shift;
      skip(1);
    }
    return {pixel, 1};
  }

  // Once done: the run that holds the byte after the row.
  [[nodiscard]] LABELSCAN_HD const uint32_t* next_run() const {
    return run_ - static_cast<int>(run_start(*run_) > end_);
  }

 private:
  LABELSCAN_HD void skip(uint32_t bytes) {
    at_ += bytes;
    run_ += static_cast<int>(run_start(run_[1]) == at_);
  }

  const uint32_t* run_;
  uint32_t at_;
  uint32_t end_;
};

}  // namespace labelscan::decode
