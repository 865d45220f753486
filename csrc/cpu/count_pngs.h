// The run decoder on the calling thread.
#pragma once

#include "cpu/png_batch.h"

namespace labelscan {

PngBatch count_pngs(PngInputs& inputs);

struct StreamCounts {
  decode::Outcome outcome;
  const decode::PixelCount* found;  // Valid until this thread counts another stream.
};

StreamCounts count_stream_on_cpu(const decode::Image& image, const uint8_t* stream);

}  // namespace labelscan
