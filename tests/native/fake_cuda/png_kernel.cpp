// Runs the kernel's threads one after another on the host.
#include "cuda/png_kernel.h"

#include "python/bindings.h"

namespace labelscan {

void bind_cuda_tensors(pybind11::module_& /*module*/) {}

cudaError_t cuda::launch_png_kernel(DeviceMemory* memory, uint32_t files, cudaStream_t stream) {
  return stream->enqueue([=] {
    for (uint32_t block = 0; block < blocks_for(files); ++block) {
      SharedCodes codes;
      for (uint32_t thread = 0; thread < kBlockThreads; ++thread)
        run_thread(block, thread, files, *memory, codes);
    }
  });
}

}  // namespace labelscan
