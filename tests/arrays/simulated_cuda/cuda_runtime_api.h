// As much of the CUDA runtime as the tensor code uses, on the host. Work waits in its stream until that is
// synchronized and fresh memory holds rubbish, so a missing wait or clear gives wrong answers here too.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <utility>
#include <vector>

enum cudaError_t { cudaSuccess, cudaErrorInvalidDevice, cudaErrorMemoryAllocation };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
using cudaStream_t = struct SimulatedStream*;

namespace simulated {

constexpr int kDevices = 2;
inline int current_device = 0;
inline bool skip_last_block = false;
inline bool out_of_memory = false;
inline std::vector<std::pair<int, uintptr_t>> launches;  // The device and stream of each
inline std::map<cudaStream_t, std::vector<std::function<void()>>> waiting;

inline cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  waiting[stream].push_back(std::move(work));
  return cudaSuccess;
}

}  // namespace simulated

inline cudaError_t cudaGetLastError() { return cudaSuccess; }

inline const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorInvalidDevice ? "invalid device ordinal" : "out of memory";
}

inline cudaError_t cudaGetDevice(int* device) {
  *device = simulated::current_device;
  return cudaSuccess;
}

inline cudaError_t cudaSetDevice(int device) {
  if (device >= simulated::kDevices) return cudaErrorInvalidDevice;
  simulated::current_device = device;
  return cudaSuccess;
}

inline cudaError_t cudaMalloc(void** memory, size_t bytes) {
  if (simulated::out_of_memory) return cudaErrorMemoryAllocation;
  *memory = std::memset(std::malloc(bytes), 0xa5, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaFree(void* memory) {
  std::free(memory);
  return cudaSuccess;
}

inline cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t stream) {
  return simulated::enqueue(stream, [=] { std::memset(memory, value, bytes); });
}

inline cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/,
                                   cudaStream_t stream) {
  return simulated::enqueue(stream, [=] { std::memcpy(to, from, bytes); });
}

inline cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  for (const auto& work : std::exchange(simulated::waiting[stream], {})) work();
  return cudaSuccess;
}
