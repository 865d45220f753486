// Numbers 64-bit keys in the order in which they are first seen. std::unordered_map divides and follows
// a pointer for each key, and this is asked once for every run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace labelscan::runs {

class KeyIndex {
 public:
  // A new key gets the number that size() had.
  uint32_t number(uint64_t key) {
    size_t at = home(key);
    for (; slots_[at] != kFree; at = (at + 1) & (slots_.size() - 1)) {
      if (__builtin_expect(keys_[slots_[at]] == key, 1)) return slots_[at];
    }
    return insert(key, at);
  }

  [[nodiscard]] size_t size() const { return keys_.size(); }
  [[nodiscard]] const std::vector<uint64_t>& keys() const { return keys_; }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;
  static constexpr uint32_t kFirstBits = 10;

  [[nodiscard]] size_t home(uint64_t key) const { return key * 0x9e3779b97f4a7c15 >> shift_; }

  __attribute__((noinline)) uint32_t insert(uint64_t key, size_t at) {
    const auto added = static_cast<uint32_t>(keys_.size());
    slots_[at] = added;
    keys_.push_back(key);
    if (4 * keys_.size() > slots_.size()) grow();
    return added;
  }

  void grow() {
    --shift_;
    slots_.assign(2 * slots_.size(), kFree);
    for (size_t number = 0; number < keys_.size(); ++number) {
      size_t at = home(keys_[number]);
      while (slots_[at] != kFree) at = (at + 1) & (slots_.size() - 1);
      slots_[at] = static_cast<uint32_t>(number);
    }
  }

  std::vector<uint32_t> slots_ = std::vector<uint32_t>(size_t{1} << kFirstBits, kFree);
  std::vector<uint64_t> keys_;
  uint32_t shift_ = 64 - kFirstBits;
};

}  // namespace labelscan::runs
