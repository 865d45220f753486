// Inflated bytes, held as runs. Back-references copy runs, so their cost does not grow with their length.
#pragma once

#include "decode/plain_ops.h"

namespace labelscan::decode {

constexpr uint32_t kLongestMatch = 258;
constexpr uint32_t kFarthestMatch = 32768;

// A run is one word, its start above its byte, so runs compare and move as plain numbers.
LABELSCAN_HD uint32_t run_start(uint32_t run) { return run >> 8; }
LABELSCAN_HD uint32_t run_byte(uint32_t run) { return run & 255; }

// Positions count from the window's start, which slide() moves. Neighbouring runs hold different
// bytes, and only runs that start at 0 can be empty.
template <class Config>
class RunWindow {
  using Ops = typename Config::Ops;
  static constexpr uint32_t kShift = Config::kIndexShift;
  // Every block that one token can reach into; rounded up where that makes it a single store.
  static constexpr uint32_t kMarks = kShift < 8 ? 8 : 2;
  static_assert(kMarks > kLongestMatch >> kShift);
  static_assert(Config::kWindowRuns <= 1U << 16 && Config::kWindowBytes <= 1U << 22);

 public:
  struct Storage {
    uint32_t runs[Config::kWindowRuns + kSlackBytes / 4];
    // For each block of 2^kShift bytes, a run that starts no later than the block.
    uint16_t index[(Config::kWindowBytes >> kShift) + kMarks + 1];
  };

  static constexpr uint32_t kLiteralsAtOnce = 1;
  // Below these, one more token fits.
  static constexpr uint32_t kRunLimit = Config::kWindowRuns - kLongestMatch - 2;
  static constexpr uint32_t kByteLimit = Config::kWindowBytes - kLongestMatch;

  LABELSCAN_HD explicit RunWindow(Storage& storage) : storage_(&storage) {
    storage.runs[0] = 0;
    storage.index[0] = 0;
  }

  [[nodiscard]] LABELSCAN_HD uint32_t size() const { return size_; }
  [[nodiscard]] LABELSCAN_HD uint32_t last() const { return last_; }
  [[nodiscard]] LABELSCAN_HD const uint32_t* runs() const { return storage_->runs; }
  [[nodiscard]] LABELSCAN_HD bool has_room(uint32_t run_limit) const {
    return last_ < run_limit && size_ < kByteLimit;
  }

  LABELSCAN_HD void append_literal(uint32_t byte) { append(byte, 1); }

  // Takes some of the `available` > 0 bytes, and returns how many.
  LABELSCAN_HD uint32_t append_stored(const uint8_t* stored, uint32_t available) {
    const uint32_t length = Ops::run_length(stored, least(available, kLongestMatch));
    append(stored[0], length);
    return length;
  }

  // `distance` is at most size().
  LABELSCAN_HD void copy(uint32_t distance, uint32_t length) {
    mark();
    if (distance == 1) {
      size_ += length;
      return;
    }
    const uint32_t source = find(size_ - distance);
    // A match that overlaps itself repeats a pattern, which doubles with every copy.
    while (LABELSCAN_UNLIKELY(distance < length) && source != last_) {
      copy_from(source, distance, distance);
      length -= distance;
      distance *= 2;
    }
    copy_from(source, distance, length);
  }

  // The run that holds the byte at `position`, or the last run.
  [[nodiscard]] LABELSCAN_HD uint32_t find(uint32_t position) const {
    const uint32_t early = storage_->index[position >> kShift];
    return early + Ops::count_below(storage_->runs + early + 1, last_ - early, (position + 1) << 8);
  }

  // Lets readers take a run's end from the next word, until more is appended.
  LABELSCAN_HD void seal() { storage_->runs[last_ + 1] = UINT32_MAX; }

  // Drops what neither a match nor the reader at `needed` can use. Returns how many bytes that was.
  LABELSCAN_HD uint32_t slide(uint32_t needed) {
    const uint32_t blocks = least(needed, size_ - least(size_, kFarthestMatch)) >> kShift;
    const uint32_t bytes = blocks << kShift;
    const uint32_t dropped = storage_->index[blocks];
    size_ -= bytes;
    last_ -= dropped;
    uint32_t* runs = storage_->runs;
    for (uint32_t i = 0; i <= last_; ++i)
      runs[i] = most(runs[dropped + i], bytes << 8 | run_byte(runs[dropped + i])) - (bytes << 8);
    uint16_t* index = storage_->index;
    for (uint32_t i = 0; i <= size_ >> kShift; ++i)
      index[i] = static_cast<uint16_t>(index[blocks + i] - dropped);
    return bytes;
  }

 private:
  // `length` is at most kLongestMatch.
  LABELSCAN_HD void append(uint32_t byte, uint32_t length) {
    mark();
    open_run(byte);
    size_ += length;
  }

  LABELSCAN_HD void mark() {
    uint16_t* ahead = storage_->index + (size_ >> kShift) + 1;
    for (uint32_t i = 0; i < kMarks; ++i) ahead[i] = static_cast<uint16_t>(last_);
  }

  // Without a branch: the word is written anyway, and kept only if the byte is new.
  LABELSCAN_HD void open_run(uint32_t byte) {
    storage_->runs[last_ + 1] = size_ << 8 | byte;
    last_ += static_cast<uint32_t>(byte != last_byte_);
    last_byte_ = byte;
  }

  LABELSCAN_HD void copy_from(uint32_t source, uint32_t distance, uint32_t length) {
    uint32_t* runs = storage_->runs;
    const uint32_t later = last_ - source;
    open_run(run_byte(runs[source]));
    const uint32_t copied = Ops::copy_below(runs + source + 1, later, (size_ - distance + length) << 8,
                                            distance << 8, runs + last_ + 1);
    last_ += copied;
    last_byte_ = run_byte(runs[source + copied]);
    size_ += length;
  }

  Storage* storage_;
  uint32_t size_ = 0;
  uint32_t last_ = 0;
  uint32_t last_byte_ = 0;
};

}  // namespace labelscan::decode
