// Counts keys in bounded memory. The lowest `limit` keys are always counted exactly, so the result
// does not depend on the order of the input, nor on how it was split between threads.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace labelscan {

class LowestKeys {
 public:
  struct Slot {
    uint64_t key = 0;
    uint64_t count = 0;  // Zero marks a free slot.
  };

  // The keys that were too high to keep.
  struct Spill {
    uint64_t count = 0;
    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;

    void add(uint64_t key, uint64_t times) {
      count += times;
      lowest = std::min(lowest, key);
      highest = std::max(highest, key);
    }
  };

  explicit LowestKeys(size_t limit) : limit_(limit) {}

  // `count` must not be zero.
  void add(uint64_t key, uint64_t count) {
    if (key > ceiling_) {
      spill_.add(key, count);
      return;
    }
    if (!slots_.empty()) {
      Slot& slot = find(key);
      if (slot.count != 0) {
        slot.count += count;
        return;
      }
    }
    insert(key, count);
  }

  void merge(const LowestKeys& other);
  [[nodiscard]] std::vector<Slot> sorted() const;
  [[nodiscard]] const Spill& spill() const { return spill_; }

 private:
  Slot& find(uint64_t key) {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    size_t at = (key ^ key >> 32) * kGoldenRatio >> shift_;
    while (slots_[at].count != 0 && slots_[at].key != key) at = (at + 1) & (slots_.size() - 1);
    return slots_[at];
  }

  void insert(uint64_t key, uint64_t count);
  void make_room();
  [[nodiscard]] std::vector<Slot> used_slots() const;

  size_t limit_;
  size_t used_ = 0;
  unsigned shift_ = 0;
  uint64_t ceiling_ = UINT64_MAX;
  std::vector<Slot> slots_;
  Spill spill_;
};

}  // namespace labelscan
