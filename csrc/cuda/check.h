#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>

namespace labelscan::cuda {

// Reaches Python as labelscan._cuda.CudaError.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or a later launch on this thread would be blamed for it.
  throw Error(cudaGetErrorString(status));
}

}  // namespace labelscan::cuda
