#include <array>

#include "cuda/png_kernel.h"

namespace labelscan::cuda {
namespace {

template <uint32_t Bytes>
__global__ void __launch_bounds__(kBlockThreads, kBlocksPerProcessor)
    count_files(DeviceMemory* memory, uint32_t files) {
  __shared__ SharedCodes codes;
  run_thread<Bytes>(blockIdx.x, threadIdx.x, files, *memory, codes);
}

}  // namespace

cudaError_t launch_png_kernel(DeviceMemory* memory, uint32_t files, uint32_t pixel_bytes,
                              cudaStream_t stream) {
  const std::array kernels = {count_files<1>, count_files<2>, count_files<3>, count_files<4>};
  kernels.at(pixel_bytes - 1)<<<blocks_for(files), kBlockThreads, 0, stream>>>(memory, files);
  return cudaGetLastError();
}

}  // namespace labelscan::cuda
