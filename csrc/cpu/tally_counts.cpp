// Reading a tally out: ascending values, cut to the limits.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "cpu/bit_cast.h"
#include "cpu/tally.h"

namespace labelscan {
namespace {

bool is_whole(Value value) { return value.kind <= Kind::kLarge; }

double approximately(Value number) {
  if (number.kind == Kind::kWhole) return static_cast<double>(static_cast<int64_t>(number.bits));
  return number.kind == Kind::kLarge ? static_cast<double>(number.bits) : bit_cast<double>(number.bits);
}

// Numbers ascend, then comes nan, then colours.
bool precedes(Value a, Value b) {
  if (a.kind == Kind::kWhole && b.kind == Kind::kWhole) return (a.bits ^ kSignBit) < (b.bits ^ kSignBit);
  if (a.kind <= Kind::kFloat && b.kind <= Kind::kFloat) {
    const uint64_t a_key = float_key(bit_cast<uint64_t>(approximately(a)));
    const uint64_t b_key = float_key(bit_cast<uint64_t>(approximately(b)));
    if (a_key != b_key) return a_key < b_key;
  }
  return a.kind != b.kind ? a.kind < b.kind : a.bits < b.bits;
}

void sort_and_join(std::vector<Counted>& list) {
  const auto in_order = [](const Counted& a, const Counted& b) { return precedes(a.value, b.value); };
  if (std::adjacent_find(list.begin(), list.end(), std::not_fn(in_order)) == list.end()) return;
  std::sort(list.begin(), list.end(), in_order);
  size_t last = 0;
  for (size_t i = 1; i < list.size(); ++i) {
    if (in_order(list[last], list[i])) {
      list[++last] = list[i];
    } else {
      list[last].count += list[i].count;
    }
  }
  list.resize(last + 1);
}

void add_to_other(Other& other, Value value, uint64_t count) {
  if (other.count == 0 || precedes(value, other.lowest)) other.lowest = value;
  if (other.count == 0 || precedes(other.highest, value)) other.highest = value;
  other.count += count;
  if (is_whole(value)) other.wholes += count;
}

// Appends a table's values to `list` and its spill to `other`. Returns whether anything had spilled.
template <class ToValue>
bool unpack(const LowestKeys& keys, ToValue to_value, std::vector<Counted>& list, Other& other) {
  for (const LowestKeys::Slot& slot : keys.sorted()) list.push_back({to_value(slot.key), slot.count});
  const LowestKeys::Spill& spill = keys.spill();
  if (spill.count == 0) return false;
  add_to_other(other, to_value(spill.lowest), spill.count);
  add_to_other(other, to_value(spill.highest), 0);
  return true;
}

void keep_lowest(std::vector<Counted>& list, size_t kept, Other& other) {
  for (size_t i = kept; i < list.size(); ++i) add_to_other(other, list[i].value, list[i].count);
  list.resize(std::min(kept, list.size()));
}

Value colour_value(uint64_t key, bool deep, bool with_alpha) {
  if (deep) return with_alpha ? Value{Kind::kRgba16, key} : Value{Kind::kRgb16, key >> 16};
  const uint64_t rgba = (key >> 48) << 24 | (key >> 32 & 255) << 16 | (key >> 16 & 255) << 8 | (key & 255);
  return with_alpha ? Value{Kind::kRgba, rgba} : Value{Kind::kRgb, rgba >> 8};
}

}  // namespace

Counts Tally::counts() const {
  Counts result;
  result.runs = runs_;
  Other& other = result.other;
  std::vector<Counted>& wholes = result.ascending;
  std::vector<Counted> rest;

  for (size_t page = 0; page < small_.size(); ++page) {
    for (size_t i = 0; small_[page] && i < 256; ++i) {
      const uint64_t count = (*small_[page])[i];
      if (count != 0) wholes.push_back({{Kind::kWhole, page << 8 | i}, count});
    }
  }
  unpack(wholes_, [](uint64_t key) { return Value{Kind::kWhole, key ^ kSignBit}; }, wholes, other);
  unpack(larges_, [](uint64_t key) { return Value{Kind::kLarge, key}; }, wholes, other);
  bool spilled =
      unpack(fractions_, [](uint64_t key) { return Value{Kind::kFloat, float_bits(key)}; }, rest, other);
  for (const Colours& colours : colours_) {
    const bool deep = &colours == &colours_[1];
    const bool alpha_varies = ((colours.bits_in_any ^ colours.bits_in_all) & 0xffff) != 0;
    if (colours.unequal_channels == 0 && !alpha_varies) {
      unpack(colours.keys, [](uint64_t key) { return Value{Kind::kWhole, key >> 48}; }, wholes, other);
    } else {
      spilled |= unpack(
          colours.keys, [&](uint64_t key) { return colour_value(key, deep, alpha_varies); }, rest, other);
    }
  }

  sort_and_join(wholes);
  keep_lowest(wholes, kMaxWholes, other);
  if (spilled || rest.size() > kMaxColoursOrFractions) keep_lowest(rest, kSampleOfTooMany, other);

  using Limits = std::numeric_limits<double>;
  constexpr std::array<double, 3> kNonFinite{-Limits::infinity(), Limits::infinity(), Limits::quiet_NaN()};
  for (size_t i = 0; i < kNonFinite.size(); ++i) {
    if (non_finite_[i] != 0)
      rest.push_back({{Kind::kFloat, bit_cast<uint64_t>(kNonFinite[i])}, non_finite_[i]});
  }
  if (!rest.empty()) {
    result.ascending.insert(result.ascending.end(), rest.begin(), rest.end());
    sort_and_join(result.ascending);
  }
  return result;
}

}  // namespace labelscan
