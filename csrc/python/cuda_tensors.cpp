#include "python/bindings.h"

namespace labelscan {

void bind_cuda_tensors(pybind11::module_& /*module*/) {}

}  // namespace labelscan
