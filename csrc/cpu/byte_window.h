// Inflated bytes as they are, for streams without long runs. The counterpart of decode::RunWindow.
#pragma once

#include <array>

#include "cpu/simd.h"
#include "decode/run_window.h"

namespace labelscan {

constexpr uint32_t kCopyBytes = 32;  // Matches are copied in these steps, and may write one too far.

// Continues the `period` < kCopyBytes bytes before `out` for `length` more.
inline void repeat_pattern(Portable /*unused*/, uint8_t* out, uint32_t period, uint32_t length) {
  const uint8_t* const start = out - period;
  for (uint32_t done = 0; done < length; period *= 2) {
    const uint32_t some = least(period, length - done);
    std::memcpy(out + done, start, some);
    done += some;
  }
}

#ifdef LABELSCAN_X86
struct PatternShape {
  std::array<uint8_t, kCopyBytes> places;  // For each byte of a step, its place in the period.
  uint32_t step;                           // The whole periods among them, in bytes.
};

constexpr uint32_t kLongestShuffled = 16;
constexpr auto kPatternShapes = [] {
  std::array<PatternShape, kLongestShuffled + 1> shapes{};
  for (uint32_t period = 1; period <= kLongestShuffled; ++period) {
    for (uint32_t i = 0; i < kCopyBytes; ++i) shapes[period].places[i] = static_cast<uint8_t>(i % period);
    shapes[period].step = kCopyBytes / period * period;
  }
  return shapes;
}();

LABELSCAN_AVX2 inline void repeat_pattern(Avx2 /*unused*/, uint8_t* out, uint32_t period, uint32_t length) {
  __m256i pattern = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(out - period));
  uint32_t step = period;
  if (period <= kLongestShuffled) {
    const PatternShape& shape = kPatternShapes[period];
    pattern = _mm256_shuffle_epi8(_mm256_permute2x128_si256(pattern, pattern, 0),
                                  _mm256_loadu_si256(reinterpret_cast<const __m256i*>(shape.places.data())));
    step = shape.step;
  }
  for (uint32_t done = 0; done < length; done += step)
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + done), pattern);
}
#endif

// The limit that an Inflater is given counts bytes. The buffer has kOvershoot more.
template <class Simd>
class ByteWindow {
 public:
  static constexpr uint32_t kLiteralsAtOnce = 3;
  static constexpr uint32_t kOvershoot = kLiteralsAtOnce + decode::kLongestMatch + kCopyBytes;

  explicit ByteWindow(uint8_t* buffer) : bytes_(buffer) {}

  [[nodiscard]] const uint8_t* bytes() const { return bytes_; }
  [[nodiscard]] uint32_t size() const { return size_; }
  [[nodiscard]] bool has_room(uint32_t limit) const { return size_ < limit; }

  void append_literal(uint32_t byte) { bytes_[size_++] = static_cast<uint8_t>(byte); }

  uint32_t append_stored(const uint8_t* stored, uint32_t available) {
    const uint32_t length = least(available, decode::kLongestMatch);
    std::memcpy(bytes_ + size_, stored, length);
    size_ += length;
    return length;
  }

  // `distance` is at most size().
  void copy(uint32_t distance, uint32_t length) {
    uint8_t* const out = bytes_ + size_;
    size_ += length;
    if (distance < kCopyBytes) return repeat_pattern(Simd{}, out, distance, length);
    uint32_t done = 0;
    do {
      std::memcpy(out + done, out + done - distance, kCopyBytes);
      done += kCopyBytes;
    } while (done < length);
  }

  // Drops what neither a match nor the reader at `needed` can use. Returns how many bytes that was.
  uint32_t slide(uint32_t needed) {
    const uint32_t dropped = least(needed, size_ - least(size_, decode::kFarthestMatch));
    size_ -= dropped;
    std::memmove(bytes_, bytes_ + dropped, size_);
    return dropped;
  }

 private:
  uint8_t* bytes_;
  uint32_t size_ = 0;
};

}  // namespace labelscan
