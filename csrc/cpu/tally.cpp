// Feeding a tally. tally_counts.cpp reads it out.
#include "cpu/tally.h"

#include <cmath>
#include <stdexcept>
#include <type_traits>

#include "cpu/bit_cast.h"
#include "cpu/find_runs.h"

namespace labelscan {
namespace {

template <size_t Size>
using SizeOf = std::integral_constant<size_t, Size>;

template <size_t Bytes>
uint64_t in_host_order(uint64_t stored, bool big_endian) {
  return Bytes > 1 && big_endian ? __builtin_bswap64(stored) >> (64 - 8 * Bytes) : stored;
}

double from_half(uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const int fraction = static_cast<int>(bits & 1023);
  double magnitude = fraction == 0 ? INFINITY : NAN;
  if (exponent == 0) magnitude = std::ldexp(fraction, -24);
  if (exponent > 0 && exponent < 31) magnitude = std::ldexp(1024 + fraction, exponent - 25);
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

template <size_t Bytes>
double to_double(uint64_t bits, bool bfloat) {
  if (Bytes == 8) return bit_cast<double>(bits);
  if (Bytes == 4) return bit_cast<float>(static_cast<uint32_t>(bits));
  return bfloat ? bit_cast<float>(static_cast<uint32_t>(bits << 16)) : from_half(bits);
}

[[noreturn]] void refuse_element() { throw std::invalid_argument("labels cannot have this element type"); }

}  // namespace

inline void Tally::add_whole(int64_t value, uint64_t count) {
  const auto bits = static_cast<uint64_t>(value);
  if (bits >= 65536) {
    wholes_.add(bits ^ kSignBit, count);
    return;
  }
  std::unique_ptr<Page>& page = small_[bits >> 8];
  if (!page) page = std::make_unique<Page>();
  (*page)[bits & 255] += count;
}

inline void Tally::add_unsigned(uint64_t value, uint64_t count) {
  if (value >= kSignBit) {
    larges_.add(value, count);
  } else {
    add_whole(static_cast<int64_t>(value), count);
  }
}

inline void Tally::add_float(double value, uint64_t count) {
  if (std::fabs(value) < 0x1p63 && static_cast<double>(static_cast<int64_t>(value)) == value) {
    add_whole(static_cast<int64_t>(value), count);
  } else if (std::isfinite(value)) {
    fractions_.add(float_key(bit_cast<uint64_t>(value)), count);
  } else {
    non_finite_[std::isnan(value) ? 2 : static_cast<size_t>(value > 0)] += count;
  }
}

template <size_t Bytes, size_t Channels>
void Tally::add_colour(uint64_t stored, bool big_endian, uint64_t count) {
  constexpr uint64_t kOpaque = (uint64_t{1} << (8 * Bytes)) - 1;
  const auto channel = [&](size_t index) {
    return in_host_order<Bytes>(stored >> (8 * Bytes * index) & kOpaque, big_endian);
  };
  const uint64_t red = channel(0);
  const uint64_t green = Channels > 2 ? channel(1) : red;
  const uint64_t blue = Channels > 2 ? channel(2) : red;
  const uint64_t key =
      red << 48 | green << 32 | blue << 16 | (Channels == 3 ? kOpaque : channel(Channels - 1));
  Colours& colours = colours_[Bytes - 1];
  colours.unequal_channels |= (red ^ green) | (green ^ blue);
  colours.bits_in_any |= key;
  colours.bits_in_all &= key;
  colours.keys.add(key, count);
}

// Calls visit(size, add), where add(stored_bits, count) counts one element of `size` bytes.
template <size_t Bytes, class Visit>
void Tally::with_adder_of_width(const Element& element, Visit&& visit) {
  const bool big = element.big_endian;
  if constexpr (Bytes <= 2) {
    const auto visit_colours = [&](auto channels) {
      constexpr size_t kChannels = decltype(channels)::value;
      visit(SizeOf<Bytes * kChannels>{}, [this, big](uint64_t stored, uint64_t count) {
        add_colour<Bytes, kChannels>(stored, big, count);
      });
    };
    if (element.type == 'u' && element.channels == 2) return visit_colours(SizeOf<2>{});
    if (element.type == 'u' && element.channels == 3) return visit_colours(SizeOf<3>{});
    if (element.type == 'u' && element.channels == 4) return visit_colours(SizeOf<4>{});
  }
  if (element.channels != 1) refuse_element();
  if (element.type == 'u') {
    return visit(SizeOf<Bytes>{}, [this, big](uint64_t stored, uint64_t count) {
      add_unsigned(in_host_order<Bytes>(stored, big), count);
    });
  }
  if (element.type == 'i') {
    return visit(SizeOf<Bytes>{}, [this, big](uint64_t stored, uint64_t count) {
      constexpr size_t kSpareBits = 64 - 8 * Bytes;
      add_whole(static_cast<int64_t>(in_host_order<Bytes>(stored, big) << kSpareBits) >> kSpareBits, count);
    });
  }
  if constexpr (Bytes == 1) {
    if (element.type != 'b') refuse_element();
    // Pillow's bool arrays store true as 255.
    visit(SizeOf<1>{}, [this](uint64_t stored, uint64_t count) { add_whole(stored != 0 ? 1 : 0, count); });
  } else {
    const bool bfloat = element.type == 'E' && Bytes == 2;
    if (element.type != 'f' && !bfloat) refuse_element();
    visit(SizeOf<Bytes>{}, [this, big, bfloat](uint64_t stored, uint64_t count) {
      add_float(to_double<Bytes>(in_host_order<Bytes>(stored, big), bfloat), count);
    });
  }
}

template <class Visit>
void Tally::with_adder(const Element& element, Visit&& visit) {
  if (element.bytes == 1) return with_adder_of_width<1>(element, visit);
  if (element.bytes == 2) return with_adder_of_width<2>(element, visit);
  if (element.bytes == 4) return with_adder_of_width<4>(element, visit);
  if (element.bytes == 8) return with_adder_of_width<8>(element, visit);
  refuse_element();
}

void Tally::add(const void* data, size_t count, const Element& element) {
  const auto* bytes = static_cast<const uint8_t*>(data);
  with_adder(element, [&](auto size, auto add) {
    constexpr size_t kSize = decltype(size)::value;
    if (count == 0) return;
    if (runs_ == 0 || load_element<kSize>(bytes) != last_element_) ++runs_;
    last_element_ = load_element<kSize>(bytes + (count - 1) * kSize);
    if constexpr (kSize == 1) {
      std::array<Page, 2> bins{};  // Two, so that equal neighbours do not wait for each other's store.
      const auto add_run = [&](uint64_t stored, uint64_t length) { bins[0][stored] += length; };
      const auto add_noise = [&](const uint8_t* noise) {
#pragma GCC unroll 16
        for (size_t i = 0; i < kCompareBytes; i += 2) {
          ++bins[0][noise[i]];
          ++bins[1][noise[i + 1]];
        }
      };
      runs_ +=
          with_best_simd([&](auto simd) { return find_runs<1>(simd, bytes, count, add_run, add_noise); });
      for (size_t stored = 0; stored < 256; ++stored) {
        if (const uint64_t total = bins[0][stored] + bins[1][stored]; total != 0) add(stored, total);
      }
    } else {
      runs_ += with_best_simd(
          [&](auto simd) { return find_runs<kSize>(simd, bytes, count, add, [](const uint8_t*) {}); });
    }
  });
}

void Tally::add_repeated(uint64_t stored_bits, uint64_t count, const Element& element) {
  with_adder(element, [&](auto /*size*/, auto add) {
    if (count != 0) add(stored_bits, count);
  });
}

void Tally::merge(const Tally& other) {
  for (size_t page = 0; page < small_.size(); ++page) {
    if (!other.small_[page]) continue;
    for (size_t i = 0; i < 256; ++i) add_whole(static_cast<int64_t>(page << 8 | i), (*other.small_[page])[i]);
  }
  wholes_.merge(other.wholes_);
  larges_.merge(other.larges_);
  fractions_.merge(other.fractions_);
  for (size_t i = 0; i < non_finite_.size(); ++i) non_finite_[i] += other.non_finite_[i];
  for (size_t i = 0; i < colours_.size(); ++i) {
    colours_[i].keys.merge(other.colours_[i].keys);
    colours_[i].unequal_channels |= other.colours_[i].unequal_channels;
    colours_[i].bits_in_any |= other.colours_[i].bits_in_any;
    colours_[i].bits_in_all &= other.colours_[i].bits_in_all;
  }
  runs_ += other.runs_;
}

}  // namespace labelscan
