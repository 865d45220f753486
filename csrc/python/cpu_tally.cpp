#include <cstring>

#include "cpu/tally.h"
#include "python/bindings.h"
#include "python/convert.h"

namespace labelscan {
namespace {

Element element_of(const py::array& array, size_t channels, bool bfloat) {
  if ((array.flags() & py::array::c_style) == 0) throw py::value_error("the array must be contiguous");
  if (channels == 0 || array.size() % channels != 0)
    throw py::value_error("the array must hold whole pixels");
  const py::dtype dtype = array.dtype();
  return {bfloat ? 'E' : dtype.kind(), static_cast<size_t>(dtype.itemsize()), dtype.byteorder() == '>',
          channels};
}

void add(Tally& tally, const py::array& array, size_t channels, bool bfloat) {
  const Element element = element_of(array, channels, bfloat);
  const void* data = array.data();
  const size_t count = array.size() / channels;
  const py::gil_scoped_release released;
  tally.add(data, count, element);
}

void add_repeated(Tally& tally, const py::array& pixel, uint64_t count) {
  uint64_t bits = 0;
  const Element element = element_of(pixel, pixel.size(), false);
  if (static_cast<size_t>(pixel.nbytes()) > sizeof bits) throw py::value_error("the pixel is too wide");
  std::memcpy(&bits, pixel.data(), pixel.nbytes());
  tally.add_repeated(bits, count, element);
}

py::tuple counts_of(const Tally& tally) {
  const Counts counts = tally.counts();
  return py::make_tuple(column<uint8_t>(counts.ascending, [](const Counted& one) { return one.value.kind; }),
                        column<int64_t>(counts.ascending, [](const Counted& one) { return one.value.bits; }),
                        column<int64_t>(counts.ascending, [](const Counted& one) { return one.count; }),
                        to_tuple(counts.other), counts.runs);
}

}  // namespace

void bind_tally(py::module_& module) {
  py::class_<Tally>(module, "Tally")
      .def(py::init<>())
      .def("add", &add, py::arg("array"), py::arg("channels") = 1, py::arg("bfloat") = false)
      .def("add_repeated", &add_repeated)
      .def("merge", &Tally::merge)
      .def("counts", &counts_of);
}

}  // namespace labelscan
