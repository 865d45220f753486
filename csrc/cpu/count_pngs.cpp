#include "cpu/count_pngs.h"

#include <memory>

#include "cpu/avx2_ops.h"
#include "cpu/decode_config.h"

namespace labelscan {
namespace {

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
  return count_each(inputs, Noise::kDecline, [](PngBatch& batch, const PngFile& file, const uint8_t* stream) {
    const StreamCounts counts = count_stream_on_cpu(file.image, stream);
    batch.add(batch.tried, file, counts.outcome, counts.found);
  });
}

}  // namespace labelscan
