#include <pybind11/stl.h>

#include "python/batches.h"
#include "python/bindings.h"
#include "tiff/count_tiffs.h"
#include "tiff/segments.h"

namespace labelscan {
namespace {

py::dict count_tiffs(const py::list& items) {
  return count_batch(items, "", tiff::count_tiffs,
                     [](const tiff::Encoding& one) { return py::cast(one.fields()); });
}

py::object decode_segments(uint32_t compression, const py::list& segments, uint32_t size) {
  const std::vector<std::string_view> streams = view_contents(segments);
  const auto total = static_cast<py::ssize_t>(size * streams.size());
  py::array_t<uint8_t> decoded(total + py::ssize_t{tiff::SegmentDecoder::kOvershoot});
  uint8_t* const out = decoded.mutable_data();
  size_t done = 0;
  {
    const py::gil_scoped_release released;
    tiff::SegmentDecoder decoder;
    while (done < streams.size() &&
           decoder.decode(compression, streams[done], out + done * size, size) == size)
      ++done;
  }
  if (done < streams.size()) return py::none();
  return decoded[py::slice(0, total, 1)];
}

}  // namespace

void bind_tiff(py::module_& module) {
  module.def("count_tiffs", &count_tiffs);
  module.def("decode_segments", &decode_segments);
}

}  // namespace labelscan
