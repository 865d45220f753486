// Runs one kernel on a caller's stream, and waits for its small answer.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <vector>

namespace labelscan::cuda {

struct Queue {
  int device = 0;
  cudaStream_t stream = nullptr;
};

// Both pointers are device memory: a copy of the inputs, and outputs that start as zeros.
using Launch = std::function<void(const uint64_t* inputs, uint64_t* outputs)>;

// Calls `launch` with the queue's device current, and returns the outputs once the stream has run.
std::vector<uint64_t> run_and_wait(const Queue& queue, const std::vector<uint64_t>& inputs,
                                   size_t output_words, const Launch& launch);

}  // namespace labelscan::cuda
