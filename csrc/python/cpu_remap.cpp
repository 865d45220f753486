// Arrays in host memory: remapping, the range survey, and reading DLPack capsules.
#include <pybind11/stl.h>

#include <optional>
#include <vector>

#include "cpu/elements.h"
#include "python/bindings.h"
#include "python/tensors.h"
#include "tensor/dlpack.h"

namespace labelscan {
namespace {

tensor::Encoding encoding_of(const py::array& array, char type) {
  if ((array.flags() & py::array::c_style) == 0) throw py::value_error("the array must be contiguous");
  return tensor::Encoding::of(type, static_cast<uint32_t>(array.itemsize()));
}

py::tuple survey(const py::array& array, char type, const BitsArray& ignore) {
  const tensor::Encoding encoding = encoding_of(array, type);
  const tensor::Ignored ignored = to_ignored(ignore);
  const void* data = array.data();
  const auto count = static_cast<size_t>(array.size());
  tensor::Survey found{};
  {
    const py::gil_scoped_release released;
    found = survey_elements(data, count, encoding, ignored);
  }
  return survey_tuple(found, encoding);
}

py::array remap(const py::array& array, char type, const BitsArray& sources, const BitsArray& targets) {
  const tensor::Encoding encoding = encoding_of(array, type);
  const tensor::Pairs pairs = to_pairs(sources, targets);
  py::array result(array.dtype(), std::vector<py::ssize_t>(array.shape(), array.shape() + array.ndim()));
  const void* data = array.data();
  void* written = result.mutable_data();
  const auto count = static_cast<size_t>(array.size());
  {
    const py::gil_scoped_release released;
    remap_elements(data, count, encoding, pairs, written);
  }
  return result;
}

const tensor::DlTensor* tensor_in(const py::capsule& capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor") != 0) return capsule.get_pointer<tensor::DlTensor>();
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0) {
    const auto* versioned = capsule.get_pointer<tensor::DlVersioned>();
    if (versioned->major == 1) return &versioned->tensor;
  }
  throw py::type_error("the array gave no DLPack capsule of version 0 or 1");
}

// Leaves the capsule unconsumed, so it still owns the memory and releases it when it is collected.
py::tuple read_dlpack(const py::capsule& capsule) {
  const tensor::DlTensor* held = tensor_in(capsule);
  const std::vector<int64_t> shape(held->shape, held->shape + held->ndim);
  std::optional<std::vector<int64_t>> strides;
  if (held->strides != nullptr) strides.emplace(held->strides, held->strides + held->ndim);
  return py::make_tuple(reinterpret_cast<uintptr_t>(held->data) + held->byte_offset,
                        py::make_tuple(held->type_code, held->type_bits, held->type_lanes), shape, strides);
}

}  // namespace

void bind_remap(py::module_& module) {
  module.def("survey", &survey);
  module.def("remap", &remap);
  module.def("read_dlpack", &read_dlpack);
}

}  // namespace labelscan
