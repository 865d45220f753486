// Counts a batch of ordinary TIFFs. Each is answered exactly, or declined.
#pragma once

#include "cpu/batch.h"
#include "tiff/page.h"

namespace labelscan::tiff {

Batch<Encoding> count_tiffs(BatchInputs& inputs);

}  // namespace labelscan::tiff
