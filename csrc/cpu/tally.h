// The one counter behind every format: distinct values and their counts, for any element type.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "cpu/lowest_keys.h"

namespace labelscan {

constexpr size_t kMaxWholes = 65536;
constexpr size_t kMaxColoursOrFractions = 4096;
// A file past that limit is a picture, not a mask. A folder of them must not fill the memory.
constexpr size_t kSampleOfTooMany = 256;

// How to read a value's 64 bits. Mirrors labelscan.values.Kind, and is stored in saved censuses.
enum class Kind : uint8_t { kWhole, kLarge, kFloat, kRgb, kRgba, kRgb16, kRgba16 };

struct Value {
  Kind kind = Kind::kWhole;
  uint64_t bits = 0;
};

struct Counted {
  Value value;
  uint64_t count = 0;
};

// The sum of the values past the limits.
struct Other {
  uint64_t count = 0;
  uint64_t wholes = 0;
  Value lowest;
  Value highest;
};

struct Counts {
  std::vector<Counted> ascending;
  Other other;
  uint64_t runs = 0;
};

struct Element {
  char type = 'u';   // NumPy's 'b', 'i', 'u' or 'f', or 'E' for bfloat16.
  size_t bytes = 1;  // Per channel.
  bool big_endian = false;
  size_t channels = 1;  // 2 is grey with alpha, 3 RGB, 4 RGBA; those are unsigned, of 1 or 2 bytes.
};

class Tally {
 public:
  // Both throw std::invalid_argument for an element that cannot be a label.
  void add(const void* data, size_t count, const Element& element);
  void add_repeated(uint64_t stored_bits, uint64_t count, const Element& element);

  void merge(const Tally& other);
  [[nodiscard]] Counts counts() const;

 private:
  using Page = std::array<uint64_t, 256>;

  // Keys hold red, green, blue and alpha in 16 bits each, from the top.
  struct Colours {
    LowestKeys keys;
    uint64_t unequal_channels = 0;
    uint64_t bits_in_any = 0;
    uint64_t bits_in_all = UINT64_MAX;
  };

  template <class Visit>
  void with_adder(const Element& element, Visit&& visit);
  template <size_t Bytes, class Visit>
  void with_adder_of_width(const Element& element, Visit&& visit);
  template <size_t Bytes, size_t Channels>
  void add_colour(uint64_t stored, bool big_endian, uint64_t count);
  void add_whole(int64_t value, uint64_t count);
  void add_unsigned(uint64_t value, uint64_t count);
  void add_float(double value, uint64_t count);

  std::array<std::unique_ptr<Page>, 256> small_;  // Whole values from 0 to 65,535.
  LowestKeys wholes_{kMaxWholes};                 // The rest of int64.
  LowestKeys larges_{kMaxWholes};                 // uint64 beyond int64.
  LowestKeys fractions_{kMaxColoursOrFractions};  // Also floats beyond int64.
  std::array<uint64_t, 3> non_finite_{};          // -inf, inf, nan
  // Equal 16-bit channels turn out to be whole values, so that table needs their limit.
  std::array<Colours, 2> colours_{{{LowestKeys(kMaxColoursOrFractions)}, {LowestKeys(kMaxWholes)}}};
  uint64_t runs_ = 0;
  uint64_t last_element_ = 0;
};

// Maps doubles to keys of the same order, and back.
constexpr uint64_t kSignBit = uint64_t{1} << 63;
constexpr uint64_t float_key(uint64_t bits) { return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit; }
constexpr uint64_t float_bits(uint64_t key) { return (key & kSignBit) != 0 ? key ^ kSignBit : ~key; }

}  // namespace labelscan
