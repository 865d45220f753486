#include "cpu/count_pngs.h"

#include <memory>

#include "cpu/avx2_ops.h"
#include "cpu/decode_config.h"

namespace labelscan {
namespace {

constexpr size_t kLargestFile = 16 << 20;  // The general reader streams larger ones.

template <class Config>
StreamCounts count_with(const decode::Image& image, const uint8_t* stream) {
  static_assert(Config::kMostPixels <= kMaxColoursOrFractions, "an answer has no `other` values");
  struct Workspace {
    decode::BlockCodes<Config> codes;
    decode::Scratch<Config> scratch;
    decode::PixelCount found[Config::kMostPixels];
  };
  // Not make_unique, which would clear pages that a small image never touches.
  thread_local const std::unique_ptr<Workspace> space(new Workspace);
  return {decode::count_png(image, stream, space->codes, space->scratch, space->found), space->found};
}

}  // namespace

StreamCounts count_stream_on_cpu(const decode::Image& image, const uint8_t* stream) {
#ifdef LABELSCAN_X86
  if (use_avx2()) return count_with<CpuConfig<Avx2Ops>>(image, stream);
#endif
  return count_with<CpuConfig<decode::PlainOps>>(image, stream);
}

PngBatch count_pngs(PngInputs& inputs) {
  PngBatch batch;
  std::vector<uint8_t> stream;
  for (; inputs.should_try(batch.tried); ++batch.tried) {
    const std::optional<std::string_view> content = inputs.load(batch.tried, kLargestFile);
    if (!content) continue;
    stream.resize(std::max(stream.size(), content->size() + decode::kSlackBytes));
    if (const std::optional<PngFile> file = parse_png(*content, stream.data())) {
      const StreamCounts counts = count_stream_on_cpu(file->image, stream.data());
      batch.add(batch.tried, *file, counts.outcome, counts.found);
    }
  }
  return batch;
}

}  // namespace labelscan
