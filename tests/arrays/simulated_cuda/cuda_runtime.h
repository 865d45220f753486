// Runs kernels on the host. Each thread of a block is a coroutine that runs alone as far as its next
// barrier, so a missing barrier shows. Races within an atomic operation cannot happen here.
#pragma once

#include <ucontext.h>

#include <algorithm>

#include "cuda_runtime_api.h"

#define __global__
#define __device__
#define __shared__ static

struct dim3 {
  unsigned x;
  dim3(unsigned x = 1) : x(x) {}
};

struct cudaLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  cudaStream_t stream;
};

inline dim3 threadIdx, blockIdx, gridDim;

namespace simulated {

struct Thread {
  ucontext_t context;
  bool finished;
  char stack[32768];
};

inline Thread threads[1024];
inline ucontext_t scheduler;
inline std::function<void()> kernel;

inline void run_thread() {
  kernel();
  threads[threadIdx.x].finished = true;
}

inline void run_block(unsigned size) {
  for (Thread* thread = threads; thread != threads + size; ++thread) {
    getcontext(&thread->context);
    thread->context.uc_stack.ss_sp = thread->stack;
    thread->context.uc_stack.ss_size = sizeof thread->stack;
    thread->context.uc_link = &scheduler;
    thread->finished = false;
    makecontext(&thread->context, run_thread, 0);
  }
  for (unsigned finished = 0; finished != size;) {
    if (finished != 0) std::abort();  // Some threads wait at a barrier that others never reach.
    for (threadIdx.x = 0; threadIdx.x < size; ++threadIdx.x) {
      swapcontext(&scheduler, &threads[threadIdx.x].context);
      finished += threads[threadIdx.x].finished ? 1 : 0;
    }
  }
}

}  // namespace simulated

inline void __syncthreads() { swapcontext(&simulated::threads[threadIdx.x].context, &simulated::scheduler); }

template <class Number>
Number atomicAdd(Number* cell, Number value) {
  return std::exchange(*cell, *cell + value);
}

template <class Number>
Number atomicMax(Number* cell, Number value) {
  return std::exchange(*cell, std::max(*cell, value));
}

template <class Number>
Number atomicCAS(Number* cell, Number expected, Number value) {
  return *cell == expected ? std::exchange(*cell, value) : *cell;
}

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* given, void (*kernel)(Parameters...),
                               Arguments... arguments) {
  const cudaLaunchConfig_t config = *given;
  simulated::launches.emplace_back(simulated::current_device, reinterpret_cast<uintptr_t>(config.stream));
  return simulated::enqueue(config.stream, [=] {
    simulated::kernel = [=] { kernel(arguments...); };
    gridDim = config.gridDim;
    const unsigned blocks = gridDim.x - (simulated::skip_last_block ? 1 : 0);
    for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) simulated::run_block(config.blockDim.x);
  });
}
