// Surveys, counts and remaps a non-empty tensor in device memory. Each call waits for its stream, and
// throws Error unless the kernel accounts for every element.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cuda/tensor_queue.h"
#include "tensor/layout.h"
#include "tensor/survey.h"

namespace labelscan::cuda {

struct DeviceTensor {
  tensor::Strided elements;
  tensor::Encoding encoding;
  Queue queue;
};

struct CountedBits {
  uint64_t bits;
  uint64_t count;
};

// `ignored` and `pairs` point to host memory.
tensor::Survey survey_tensor(const DeviceTensor& labels, const tensor::Ignored& ignored);

// Each distinct bit pattern, in no order, or nothing if there are too many for the table.
std::optional<std::vector<CountedBits>> count_tensor(const DeviceTensor& labels);

// `result` has the same type, shape and device, and is row-major without gaps.
void remap_tensor(const DeviceTensor& labels, const tensor::Pairs& pairs, const DeviceTensor& result);

}  // namespace labelscan::cuda
