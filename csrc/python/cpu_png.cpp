#include <string_view>

#include "cpu/count_dense.h"
#include "cpu/count_pngs.h"
#include "cpu/unfilter.h"
#include "python/bindings.h"
#include "python/png_batches.h"

namespace labelscan {
namespace {

using ByteArray = py::array_t<uint8_t, py::array::c_style>;

ByteArray unfilter_rows(const py::bytes& filtered, const ByteArray& above, size_t pixel_bytes) {
  const auto bytes = static_cast<std::string_view>(filtered);
  const auto row_bytes = static_cast<size_t>(above.size());
  if (bytes.size() % (row_bytes + 1) != 0) throw py::value_error("the data must hold whole rows");
  const size_t rows = bytes.size() / (row_bytes + 1);
  ByteArray unfiltered({rows, row_bytes});
  uint8_t* out = unfiltered.mutable_data();
  {
    const py::gil_scoped_release released;
    unfilter({reinterpret_cast<const uint8_t*>(bytes.data()), rows, row_bytes, pixel_bytes}, above.data(),
             out);
  }
  return unfiltered;
}

}  // namespace

void bind_png(py::module_& module) {
  module.def("unfilter", &unfilter_rows);
  module.def("count_pngs", [](const py::list& items) { return count_batch(items, count_pngs); });
  module.def("count_dense_pngs", [](const py::list& items) { return count_batch(items, count_dense_pngs); });
}

}  // namespace labelscan
