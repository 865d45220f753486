// Runs the kernel's threads one after another on the host.
#include "cuda/png_kernel.h"

#include <array>

#include "python/bindings.h"

namespace labelscan {

void bind_cuda_tensors(pybind11::module_& /*module*/) {}

cudaError_t cuda::launch_png_kernel(DeviceMemory* memory, uint32_t files, uint32_t pixel_bytes,
                                    cudaStream_t stream) {
  const auto run = std::array{run_thread<1>, run_thread<2>, run_thread<3>, run_thread<4>}.at(pixel_bytes - 1);
  return stream->enqueue([=] {
    for (uint32_t block = 0; block < blocks_for(files); ++block) {
      SharedCodes codes;
      for (uint32_t thread = 0; thread < kBlockThreads; ++thread) run(block, thread, files, *memory, codes);
    }
  });
}

}  // namespace labelscan
