// What the PNG kernel reads and writes, and what each of its threads does.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/png_tuning.h"
#include "decode/count_png.h"

namespace labelscan::cuda {

// Copied to the GPU up to the end of the last stream.
struct Inputs {
  struct Job {
    decode::Image image;
    uint32_t offset;  // A multiple of 8.
  };

  Job jobs[kBatchFiles];
  alignas(8) uint8_t streams[kBatchBytes];
};

// Copied back up to the end of the last file's counts.
struct Results {
  decode::Outcome outcomes[kBatchFiles];
  decode::PixelCount found[kBatchFiles][GpuConfig::kMostPixels];
};

struct DeviceMemory {
  Inputs inputs;
  Results results;
  decode::Scratch<GpuConfig> scratch[kBatchFiles];
};

constexpr uint32_t kWarpThreads = 32;
constexpr uint32_t kFilesPerBlock = kBlockThreads / kWarpThreads * kFilesPerWarp;
using SharedCodes = decode::BlockCodes<GpuConfig>[kFilesPerBlock];

constexpr uint32_t blocks_for(uint32_t files) { return (files + kFilesPerBlock - 1) / kFilesPerBlock; }

// Each file has its own memory and its own outcome, so a bad one cannot affect the others.
// A kernel takes the files whose pixels have its number of bytes. One for all widths needs too many
// registers.
template <uint32_t Bytes>
LABELSCAN_HD void run_thread(uint32_t block, uint32_t thread, uint32_t files, DeviceMemory& memory,
                             SharedCodes& codes) {
  static_assert(kBlockThreads % kWarpThreads == 0 && kFilesPerWarp <= kWarpThreads);
  const uint32_t slot = thread / kWarpThreads * kFilesPerWarp + thread % kWarpThreads;
  const uint32_t file = block * kFilesPerBlock + slot;
  if (thread % kWarpThreads >= kFilesPerWarp || file >= files) return;
  const Inputs::Job job = memory.inputs.jobs[file];
  if (job.image.pixel_bytes() != Bytes) return;
  memory.results.outcomes[file] =
      decode::count_png_of_width<GpuConfig, Bytes>(job.image, memory.inputs.streams + job.offset, codes[slot],
                                                   memory.scratch[file], memory.results.found[file]);
}

cudaError_t launch_png_kernel(DeviceMemory* memory, uint32_t files, uint32_t pixel_bytes,
                              cudaStream_t stream);

}  // namespace labelscan::cuda
