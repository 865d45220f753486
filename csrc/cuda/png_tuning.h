// The run decoder's sizes on a GPU. They decide speed and what is declined, never a count.
// The batch size and files per warp come from a prototype of the kernel on an H200; none is tuned for this
// one.
#pragma once

#include "decode/plain_ops.h"

namespace labelscan::cuda {

struct GpuConfig {
  using Ops = decode::PlainOps;
  static constexpr uint32_t kLengthTableBits = 9;
  static constexpr uint32_t kDistanceTableBits = 7;
  static constexpr uint32_t kIndexShift = 8;
  static constexpr uint32_t kWindowRuns = 8192;
  static constexpr uint32_t kWindowBytes = 1U << 19;
  static constexpr uint32_t kRowBytes = 1U << 14;
  static constexpr uint32_t kMostPixels = 256;
  static constexpr uint64_t kMostBytes = 1U << 25;  // A batch takes as long as its slowest file.
  static constexpr uint32_t kMostSteps = 1U << 18;
};

constexpr uint32_t kBlockThreads = 128;
constexpr uint32_t kBlocksPerProcessor = 5;  // The most at which no register spills on sm_90.
constexpr uint32_t kFilesPerWarp = 2;        // Threads of a warp diverge, so most stay idle.
constexpr uint32_t kBatchFiles = 1024;
constexpr size_t kBatchBytes = 24 << 20;
constexpr size_t kLargestFile = 256 << 10;

// Batches in flight on one GPU.
constexpr int kMostLanes = 16;
constexpr int kProcessorsPerLane = 8;
constexpr size_t kShareOfFreeMemory = 4;  // At most a quarter, as a training job may be running.

}  // namespace labelscan::cuda
