#include "cuda/png_kernel.h"

namespace labelscan::cuda {
namespace {

__global__ void __launch_bounds__(kBlockThreads, kBlocksPerProcessor)
    count_files(DeviceMemory* memory, uint32_t files) {
  __shared__ SharedCodes codes;
  run_thread(blockIdx.x, threadIdx.x, files, *memory, codes);
}

}  // namespace

cudaError_t launch_png_kernel(DeviceMemory* memory, uint32_t files, cudaStream_t stream) {
  count_files<<<blocks_for(files), kBlockThreads, 0, stream>>>(memory, files);
  return cudaGetLastError();
}

}  // namespace labelscan::cuda
