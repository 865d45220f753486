#include "cuda/png_lane.h"
#include "python/bindings.h"
#include "python/png_batches.h"

namespace labelscan {

void bind_cuda_png(py::module_& module) {
  using cuda::PngLane;
  module.def("lanes_for", &cuda::lanes_for, py::call_guard<py::gil_scoped_release>());
  py::class_<PngLane>(module, "PngLane")
      .def(py::init([](int device) {
        const py::gil_scoped_release released;
        return std::make_unique<PngLane>(device);
      }))
      .def("count_pngs", [](PngLane& lane, const py::list& items) {
        return count_batch(items, [&](PngInputs& inputs) { return lane.count(inputs); });
      });
}

}  // namespace labelscan
