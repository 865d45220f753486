#include "python/bindings.h"

namespace labelscan {

void bind_remap(pybind11::module_& /*module*/) {}

}  // namespace labelscan
