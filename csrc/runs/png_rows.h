// The run decoder, giving a PNG's rows one at a time in place of counts. It holds only one row.
#pragma once

#include <functional>

#include "decode/count_png.h"

namespace labelscan::runs {

// A row's pixels as stored, except that those of three bytes take four, and narrow ones stay packed.
using RowVisitor = std::function<void(const uint8_t* row)>;

// False where the run decoder declines the stream. The rows that were visited then mean nothing.
bool visit_png_rows(const decode::Image& image, const uint8_t* stream, const RowVisitor& visit);

}  // namespace labelscan::runs
