#include "runs/remap_png.h"

#include "cpu/find_runs.h"
#include "cpu/png_file.h"
#include "runs/deflate_runs.h"
#include "runs/png_rows.h"

namespace labelscan::runs {
namespace {

constexpr uint64_t kMostPixels = 1U << 24;  // The general rewriter streams larger masks.

// Calls add(byte, length) for stretches of equal bytes. Neighbours may be equal, and a length may be 0.
template <class Add>
void for_each_run(const uint8_t* bytes, size_t size, Add add) {
  const auto add_noise = [&](const uint8_t* noise) {
    for (size_t i = 0; i < kCompareBytes; ++i) add(noise[i], 1);
  };
  with_best_simd([&](auto simd) { return find_runs<1>(simd, bytes, size, add, add_noise); });
}

}  // namespace

std::optional<std::string> remap_png(std::string_view content, const std::array<uint8_t, 256>& table) {
  std::vector<uint8_t> stream(content.size() + decode::kSlackBytes);
  const std::optional<PngFile> file = parse_png(content, stream.data(), Noise::kDecline);
  if (!file || file->image.pixel_bits != 8 || uint64_t{file->image.width} * file->image.height > kMostPixels)
    return std::nullopt;
  const size_t width = file->image.width;
  std::vector<ByteRun> filtered;
  const auto append = [&](uint64_t byte, size_t length) {
    if (length == 0) return;
    if (filtered.empty() || filtered.back().byte != byte) filtered.push_back({0, static_cast<uint8_t>(byte)});
    filtered.back().length += length;
  };
  std::vector<uint8_t> above(width);
  std::vector<uint8_t> current(width);
  const bool decoded = visit_png_rows(file->image, stream.data(), [&](const uint8_t* row) {
    uint8_t* next = current.data();
    for_each_run(row, width,
                 [&](uint64_t old, size_t length) { next = std::fill_n(next, length, table[old]); });
    std::transform(current.begin(), current.end(), above.begin(), above.begin(), std::minus<>());
    append(decode::kUp, 1);
    for_each_run(above.data(), width, append);
    above.swap(current);
  });
  return decoded ? std::optional(deflate_runs(filtered)) : std::nullopt;
}

}  // namespace labelscan::runs
