// The real kernels, launches and bindings for tensors, built against the simulated runtime.
#include "cuda/tensor_queue.cpp"
#include "cuda/tensors.cu"
#include "python/cuda_tensors.cpp"

PYBIND11_MODULE(simulated_cuda, module) {
  pybind11::register_local_exception<labelscan::cuda::Error>(module, "CudaError", PyExc_RuntimeError);
  labelscan::bind_cuda_tensors(module);
  module.def("take_launches", [] { return std::exchange(simulated::launches, {}); });
  module.def("current_device", [] { return simulated::current_device; });
  module.def("set_faults", [](bool skip_last_block, bool out_of_memory) {
    simulated::skip_last_block = skip_last_block;
    simulated::out_of_memory = out_of_memory;
  });
}
