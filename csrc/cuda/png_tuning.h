// The run decoder's sizes on a GPU. They decide speed and what is declined, never a count.
// The batch size and files per warp come from a prototype of the kernel on an H200; none is tuned for this
// one. LABELSCAN_TUNING=FILES_PER_WARP=1,MOST_LANES=8 changes them for one build.
#pragma once

#include "cuda/tuned.h"
#include "decode/plain_ops.h"

namespace labelscan::cuda {

struct GpuConfig {
  using Ops = decode::PlainOps;
  static constexpr uint32_t kLengthTableBits = tuned("LENGTH_TABLE_BITS", 9);
  static constexpr uint32_t kDistanceTableBits = tuned("DISTANCE_TABLE_BITS", 7);
  static constexpr uint32_t kIndexShift = tuned("INDEX_SHIFT", 8);
  static constexpr uint32_t kWindowRuns = tuned("WINDOW_RUNS", 8192);
  static constexpr uint32_t kWindowBytes = tuned("WINDOW_BYTES", 1U << 19);
  static constexpr uint32_t kRowBytes = tuned("ROW_BYTES", 1U << 14);
  static constexpr uint32_t kMostPixels = tuned("MOST_PIXELS", 256);
  static constexpr uint64_t kMostBytes =
      tuned("MOST_BYTES", 1U << 25);  // A batch takes as long as its slowest file.
  static constexpr uint32_t kMostSteps = tuned("MOST_STEPS", 1U << 18);
};

constexpr uint32_t kBlockThreads = tuned("BLOCK_THREADS", 128);
constexpr uint32_t kBlocksPerProcessor =
    tuned("BLOCKS_PER_PROCESSOR", 8);  // With 128 threads, this allows 64 registers.
constexpr uint32_t kFilesPerWarp =
    tuned("FILES_PER_WARP", 2);  // Threads of a warp diverge, so most stay idle.
constexpr uint32_t kBatchFiles = tuned("BATCH_FILES", 1024);
constexpr size_t kBatchBytes = tuned("BATCH_BYTES", 24 << 20);
constexpr size_t kLargestFile = tuned("LARGEST_FILE", 256 << 10);

// Batches in flight on one GPU.
constexpr int kMostLanes = tuned("MOST_LANES", 16);
constexpr int kProcessorsPerLane = tuned("PROCESSORS_PER_LANE", 8);
constexpr size_t kShareOfFreeMemory =
    tuned("SHARE_OF_FREE_MEMORY", 4);  // At most a quarter, as a training job may be running.

}  // namespace labelscan::cuda
