// Batches of PNGs between Python and any decoder.
#pragma once

#include "cpu/png_batch.h"
#include "python/batches.h"

namespace labelscan {

template <class Count>
py::dict count_batch(const py::list& items, Count count) {
  return count_batch(items, kPngSignature, count, [](const PngEncoding& one) {
    return py::make_tuple(one.depth, one.colour_type, py::bytes(one.palette), one.transparent,
                          py::bytes(one.exif));
  });
}

}  // namespace labelscan
