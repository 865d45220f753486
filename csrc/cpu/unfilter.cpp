// A byte depends on its left and upper neighbours, so one row cannot be vectorised. Sixteen rows can:
// lane r of a vector works on row r, one byte behind the lane above it.
#include "cpu/unfilter.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>
#include <string>

#include "cpu/bit_cast.h"
#include "cpu/simd.h"

namespace labelscan {
namespace {

constexpr ptrdiff_t kLanes = kUnfilterRows;
using Lanes = uint8_t __attribute__((vector_size(kLanes)));
using Tile = std::array<Lanes, kLanes>;

#ifdef __clang__
#define LABELSCAN_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define LABELSCAN_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, Lanes{__VA_ARGS__})
#endif

inline void transpose(Tile& tile) {
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    Tile mixed;
#pragma GCC unroll 8
    for (size_t i = 0; i < kLanes / 2; ++i) {
      const Lanes a = tile[i];
      const Lanes b = tile[i + kLanes / 2];
      mixed[2 * i] = LABELSCAN_SHUFFLE(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
      mixed[2 * i + 1] =
          LABELSCAN_SHUFFLE(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    }
    tile = mixed;
  }
}

inline Lanes shift_in(Lanes lanes, uint8_t first) {
  return LABELSCAN_SHUFFLE(Lanes{}, lanes, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30) |
         Lanes{first};
}

inline bool any(Lanes lanes) {
  const auto halves = bit_cast<std::array<uint64_t, 2>>(lanes);
  return (halves[0] | halves[1]) != 0;
}

inline Lanes lesser(Lanes a, Lanes b) { return a < b ? a : b; }
inline Lanes greater(Lanes a, Lanes b) { return a > b ? a : b; }

// Paeth without leaving 8 bits. With the diagonal outside [low, high] the farther neighbour wins;
// inside, the diagonal itself wins unless it is at least twice as far from one as from the other.
inline Lanes paeth(Lanes left, Lanes up, Lanes diagonal) {
  const Lanes low = lesser(left, up);
  const Lanes high = greater(left, up);
  const Lanes above_low = greater(diagonal, low) - low;
  const Lanes below_high = high - lesser(diagonal, high);
  const Lanes gap = greater(above_low, below_high) - lesser(above_low, below_high);
  const Lanes farther = above_low <= below_high ? high : low;
  return lesser(above_low, below_high) <= gap ? farther : diagonal;
}

// Up to 16 rows, walked in tiles of 16 steps.
template <size_t PixelBytes>
class Band {
 public:
  Band(const FilteredRows& filtered, const uint8_t* above, uint8_t* out)
      : in_(filtered.data + 1),
        above_(above),
        out_(out),
        rows_(static_cast<ptrdiff_t>(filtered.rows)),
        width_(static_cast<ptrdiff_t>(filtered.row_bytes)) {
    for (ptrdiff_t row = 0; row < rows_; ++row) filters_[row] = filtered.data[row * (width_ + 1)];
  }

  void run() {
    for (ptrdiff_t step = 0; step < width_ + rows_ - 1; step += kLanes) {
      if (rows_ == kLanes && step >= kLanes && step + kLanes <= width_) {
        if (!fill_flat_tile(step)) run_tile<false>(step);
      } else {
        run_tile<true>(step);
      }
    }
  }

 private:
  // The part of a row's 16 bytes, from column `start`, that lies inside the image.
  struct Span {
    ptrdiff_t column, lane;
    size_t size;
  };

  [[nodiscard]] Span clip(ptrdiff_t start) const {
    const ptrdiff_t first = std::clamp<ptrdiff_t>(start, 0, width_);
    const ptrdiff_t end = std::clamp<ptrdiff_t>(start + kLanes, 0, width_);
    return {first, first == end ? 0 : first - start, static_cast<size_t>(end - first)};
  }

  template <bool Clipped>
  Lanes load(const uint8_t* row, ptrdiff_t start) const {
    const Span span = Clipped ? clip(start) : Span{start, 0, kLanes};
    Lanes lanes{};
    std::memcpy(reinterpret_cast<uint8_t*>(&lanes) + span.lane, row + span.column, span.size);
    return lanes;
  }

  // Most of a mask: one value all around, and no residuals. Every filter but None then gives that value.
  bool fill_flat_tile(ptrdiff_t step) {
    if (PixelBytes > 1) return false;
    const Lanes flat = Lanes{} + above_[step];
    const Lanes is_none = filters_ == 0;
    Lanes uneven =
        (load<false>(above_, step) ^ flat) | (lefts_[0] ^ flat) | (diagonals_[0] ^ flat) | (is_none & flat);
    if (any(uneven)) return false;
    for (ptrdiff_t row = 0; row < kLanes; ++row) uneven |= load<false>(in_ + row * (width_ + 1), step - row);
    if (any(uneven)) return false;
    for (ptrdiff_t row = 0; row < kLanes; ++row) std::memcpy(out_ + row * width_ + step - row, &flat, kLanes);
    return true;
  }

  // Columns left of the image get zero residuals and so stay zero, which is what the filters expect there.
  template <bool Clipped>
  void run_tile(ptrdiff_t step) {
    const ptrdiff_t rows = Clipped ? rows_ : kLanes;
    Tile tile{};
    for (ptrdiff_t row = 0; row < rows; ++row)
      tile[row] = load<Clipped>(in_ + row * (width_ + 1), step - row);
    const Lanes top = load<Clipped>(above_, step);
    transpose(tile);
    predict(tile, top);
    transpose(tile);
    for (ptrdiff_t row = 0; row < rows; ++row) {
      const Span span = Clipped ? clip(step - row) : Span{step - row, 0, kLanes};
      std::memcpy(out_ + row * width_ + span.column, reinterpret_cast<uint8_t*>(&tile[row]) + span.lane,
                  span.size);
    }
  }

  void predict(Tile& tile, Lanes top) {
    // Paeth of (left, 0, 0) is Sub, of (0, up, 0) Up and of zeros None, so masks select those filters.
    const Lanes is_paeth = filters_ == 4;
    const Lanes is_average = filters_ == 3;
    const Lanes uses_left = is_paeth | (filters_ == 1);
    const Lanes uses_up = is_paeth | (filters_ == 2);
    auto lefts = lefts_;
    auto diagonals = diagonals_;
#pragma GCC unroll 16
    for (size_t i = 0; i < kLanes; ++i) {
      const Lanes left = lefts[0];
      const Lanes up = shift_in(lefts[PixelBytes - 1], top[i]);
      const Lanes average = (left & up) + ((left ^ up) >> 1);
      tile[i] += (average & is_average) + paeth(left & uses_left, up & uses_up, diagonals[0] & is_paeth);
      for (size_t k = 1; k < PixelBytes; ++k) {
        lefts[k - 1] = lefts[k];
        diagonals[k - 1] = diagonals[k];
      }
      lefts[PixelBytes - 1] = tile[i];
      diagonals[PixelBytes - 1] = up;
    }
    lefts_ = lefts;
    diagonals_ = diagonals;
  }

  const uint8_t* in_;
  const uint8_t* above_;
  uint8_t* out_;
  ptrdiff_t rows_;
  ptrdiff_t width_;
  Lanes filters_{};
  // Each lane's last PixelBytes results and upper neighbours, oldest first.
  std::array<Lanes, PixelBytes> lefts_{};
  std::array<Lanes, PixelBytes> diagonals_{};
};

template <size_t PixelBytes>
void unfilter_bands(const FilteredRows& filtered, const uint8_t* above, uint8_t* out) {
  const size_t width = filtered.row_bytes;
  for (size_t row = 0; row < filtered.rows;) {
    const uint8_t* in = filtered.data + row * (width + 1);
    size_t done = 1;
    if (in[0] == 0) {
      std::memcpy(out, in + 1, width);
    } else if (in[0] == 2) {
      std::transform(above, above + width, in + 1, out,
                     [](uint8_t up, uint8_t residual) { return up + residual; });
    } else {
      done = std::min<size_t>(kLanes, filtered.rows - row);
      with_best_simd(
          [&](auto /*simd*/) { Band<PixelBytes>({in, done, width, PixelBytes}, above, out).run(); });
    }
    row += done;
    out += done * width;
    above = out - width;
  }
}

}  // namespace

void unfilter(const FilteredRows& filtered, const uint8_t* above, uint8_t* out) {
  for (size_t row = 0; row < filtered.rows; ++row) {
    const uint8_t filter = filtered.data[row * (filtered.row_bytes + 1)];
    if (filter > 4)
      throw std::invalid_argument("a row has the unknown filter type " + std::to_string(filter));
  }
  if (filtered.pixel_bytes == 1) return unfilter_bands<1>(filtered, above, out);
  if (filtered.pixel_bytes == 2) return unfilter_bands<2>(filtered, above, out);
  if (filtered.pixel_bytes == 3) return unfilter_bands<3>(filtered, above, out);
  if (filtered.pixel_bytes == 4) return unfilter_bands<4>(filtered, above, out);
  if (filtered.pixel_bytes == 6) return unfilter_bands<6>(filtered, above, out);
  if (filtered.pixel_bytes == 8) return unfilter_bands<8>(filtered, above, out);
  throw std::invalid_argument("no PNG has pixels of this size");
}

}  // namespace labelscan
