#include "cuda/png_lane.h"
#include "python/bindings.h"
#include "python/png_batches.h"

namespace labelscan {
namespace {

// cudaFree may wait for every kernel on the device, and other Python threads must not wait with it.
struct DeleteWithoutGil {
  void operator()(cuda::PngLane* lane) const {
    const py::gil_scoped_release released;
    delete lane;  // NOLINT(cppcoreguidelines-owning-memory)
  }
};

}  // namespace

void bind_cuda_png(py::module_& module) {
  using cuda::PngLane;
  using Holder = std::unique_ptr<PngLane, DeleteWithoutGil>;
  module.attr("BATCH_FILES") = cuda::kBatchFiles;
  module.def("lanes_for", &cuda::lanes_for, py::call_guard<py::gil_scoped_release>());
  py::class_<PngLane, Holder>(module, "PngLane")
      .def(py::init([](int device) {
        const py::gil_scoped_release released;
        return Holder(new PngLane(device));
      }))
      .def("count_pngs", [](PngLane& lane, const py::list& items) {
        return count_batch(items, [&](PngInputs& inputs) { return lane.count(inputs); });
      });
}

}  // namespace labelscan
