// The dense decoder: inflates, unfilters and counts every pixel, a band of rows at a time. It is for PNGs
// whose bytes make no long runs, and answers or declines on the same terms as the run decoder.
#pragma once

#include "cpu/png_batch.h"

namespace labelscan {

PngBatch count_dense_pngs(PngInputs& inputs);

// See decode::Bits for what `stream` needs. Below 8 bits there is no count of runs.
std::optional<Counts> count_dense_stream(const decode::Image& image, uint32_t depth, const uint8_t* stream);

}  // namespace labelscan
