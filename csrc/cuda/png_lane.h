// One batch at a time on a GPU: a stream with its pinned and device buffers, reused throughout a scan.
// Each lane is driven by one reader thread, so some lanes read while others decode.
#pragma once

#include <memory>
#include <type_traits>
#include <vector>

#include "cpu/png_batch.h"
#include "cuda/png_kernel.h"

namespace labelscan::cuda {

// How many lanes keep this GPU busy and fit its free memory. Starts CUDA on it.
int lanes_for(int device);

// Everything here throws cuda::Error.
class PngLane {
 public:
  explicit PngLane(int device);

  PngBatch count(PngInputs& inputs);

 private:
  struct Staged {
    size_t input;
    PngFile file;
  };

  struct HostMemory {
    Inputs inputs;
    Results results;
  };

  template <auto Release>
  struct Releaser {
    template <class Resource>
    void operator()(Resource* resource) const {
      Release(resource);
    }
  };

  size_t stage(PngInputs& inputs);
  void decode_staged();
  void wait();
  void compare_one_with_cpu();

  int device_;
  std::unique_ptr<HostMemory, Releaser<cudaFreeHost>> host_;
  std::unique_ptr<DeviceMemory, Releaser<cudaFree>> memory_;
  std::unique_ptr<std::remove_pointer_t<cudaStream_t>, Releaser<cudaStreamDestroy>> stream_;
  std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, Releaser<cudaEventDestroy>> event_;
  std::vector<Staged> staged_;
  size_t staged_bytes_ = 0;
};

}  // namespace labelscan::cuda
