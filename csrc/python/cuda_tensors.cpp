#include <pybind11/stl.h>

#include "cuda/tensors.h"
#include "python/bindings.h"
#include "python/tensors.h"

namespace labelscan {
namespace {

using cuda::DeviceTensor;

DeviceTensor describe(uintptr_t address, const std::vector<std::pair<uint64_t, int64_t>>& axes, char type,
                      uint32_t bytes, int device, uintptr_t stream) {
  DeviceTensor described{{address, bytes, {}}, tensor::Encoding::of(type, bytes), {}};
  for (const auto& [length, stride] : axes) described.elements.axes.push_back({length, stride});
  described.queue = {device, reinterpret_cast<cudaStream_t>(stream)};  // NOLINT(performance-no-int-to-ptr)
  return described;
}

template <class Work>
auto without_gil(Work work) {
  const py::gil_scoped_release released;
  return work();
}

py::tuple survey(const DeviceTensor& labels, const BitsArray& ignore) {
  const tensor::Ignored ignored = to_ignored(ignore);
  return survey_tuple(without_gil([&] { return cuda::survey_tensor(labels, ignored); }), labels.encoding);
}

py::object count(const DeviceTensor& labels) {
  const auto counted = without_gil([&] { return cuda::count_tensor(labels); });
  if (!counted) return py::none();
  return py::make_tuple(column<uint64_t>(*counted, [](cuda::CountedBits one) { return one.bits; }),
                        column<int64_t>(*counted, [](cuda::CountedBits one) { return one.count; }));
}

bool remap(const DeviceTensor& labels, const BitsArray& sources, const BitsArray& targets,
           const DeviceTensor& result) {
  const tensor::Pairs pairs = to_pairs(sources, targets);
  without_gil([&] { cuda::remap_tensor(labels, pairs, result); });
  return true;
}

}  // namespace

void bind_cuda_tensors(py::module_& module) {
  py::class_<DeviceTensor>(module, "Tensor", py::module_local())
      .def(py::init(&describe))
      .def("survey", &survey)
      .def("count", &count)
      .def("remap", &remap);
}

}  // namespace labelscan
