#include "cpu/lowest_keys.h"

#include <iterator>

namespace labelscan {
namespace {

constexpr size_t kFirstSlots = 128;

constexpr auto by_key = [](const LowestKeys::Slot& a, const LowestKeys::Slot& b) { return a.key < b.key; };

}  // namespace

void LowestKeys::insert(uint64_t key, uint64_t count) {
  if (2 * used_ >= slots_.size()) make_room();
  if (key > ceiling_) {
    spill_.add(key, count);
    return;
  }
  find(key) = {key, count};
  ++used_;
}

// Doubles the table, or once that holds twice the limit, spills the higher half of its keys.
void LowestKeys::make_room() {
  std::vector<Slot> kept = used_slots();
  size_t size = std::max(kFirstSlots, 2 * slots_.size());
  if (kept.size() >= 2 * limit_) {
    const auto last = kept.begin() + static_cast<ptrdiff_t>(limit_) - 1;
    std::nth_element(kept.begin(), last, kept.end(), by_key);
    ceiling_ = last->key;
    std::for_each(last + 1, kept.end(), [&](const Slot& slot) { spill_.add(slot.key, slot.count); });
    kept.resize(limit_);
    size = slots_.size();
  }
  slots_.assign(size, Slot{});
  shift_ = 64 - __builtin_ctzll(size);
  used_ = kept.size();
  for (const Slot& slot : kept) find(slot.key) = slot;
}

void LowestKeys::merge(const LowestKeys& other) {
  // In key order: the order of another table's slots would pile them up in this one.
  for (const Slot& slot : other.sorted()) add(slot.key, slot.count);
  if (other.spill_.count == 0) return;
  spill_.add(other.spill_.lowest, other.spill_.count);
  spill_.add(other.spill_.highest, 0);
}

std::vector<LowestKeys::Slot> LowestKeys::used_slots() const {
  std::vector<Slot> used;
  used.reserve(used_);
  std::copy_if(slots_.begin(), slots_.end(), std::back_inserter(used),
               [](const Slot& slot) { return slot.count != 0; });
  return used;
}

std::vector<LowestKeys::Slot> LowestKeys::sorted() const {
  std::vector<Slot> used = used_slots();
  std::sort(used.begin(), used.end(), by_key);
  return used;
}

}  // namespace labelscan
