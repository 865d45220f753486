// The kernels for tensors. They use no warp-level operations, so tests can run them on the host.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "tensor/element.h"
#include "tensor/layout.h"
#include "tensor/survey.h"

namespace labelscan::cuda::kernels {

using Cell = unsigned long long;  // What CUDA's 64-bit atomics take.

// These change speed, never results. They are guesses, not yet measured.
constexpr uint32_t kThreads = 256;
constexpr uint32_t kBlockSlots = 512;
constexpr uint32_t kBlockProbes = 4;
constexpr uint32_t kDeviceProbes = 64;

static_assert((kThreads & (kThreads - 1)) == 0 && (kBlockSlots & (kBlockSlots - 1)) == 0);

// Counts by raw bits, in memory that starts as zeros. A key is ~bits, and 0 marks a free slot. The one
// pattern whose key would be 0 is counted in an extra slot at the end, so both arrays hold `slots` + 1.
template <class Count>
struct CountTable {
  Cell* keys;
  Count* counts;
  uint64_t slots;  // A power of two.

  // False if the slots within reach are all taken by other keys.
  __device__ bool add(uint64_t bits, uint64_t count, uint32_t probes) const {
    const Cell key = ~bits;
    if (key == 0) {
      atomicAdd(&counts[slots], static_cast<Count>(count));
      return true;
    }
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    uint64_t hash = (bits ^ (bits >> 32)) * kGoldenRatio;
    hash = (hash ^ (hash >> 32)) * kGoldenRatio;
    hash ^= hash >> 32;
    for (uint32_t probe = 0; probe < probes; ++probe) {
      const uint64_t slot = (hash + probe) & (slots - 1);
      // A key never changes once set, so most threads need no atomic, at which a warp would take turns.
      Cell held = *static_cast<volatile Cell*>(&keys[slot]);
      if (held == 0) held = atomicCAS(&keys[slot], Cell{0}, key);
      if (held != 0 && held != key) continue;
      atomicAdd(&counts[slot], static_cast<Count>(count));
      return true;
    }
    return false;
  }
};

__device__ inline tensor::Worker this_worker() { return {blockIdx.x, gridDim.x, threadIdx.x, kThreads}; }

// Adds every thread's survey to the five cells at `total`. All threads of the block must call it.
__device__ inline void publish(const tensor::Survey& own, Cell* total) {
  __shared__ tensor::Survey partial[kThreads];
  partial[threadIdx.x] = own;
  for (uint32_t half = kThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x].merge(partial[threadIdx.x + half]);
  }
  if (threadIdx.x != 0) return;
  atomicAdd(&total[0], Cell{partial[0].seen});
  atomicAdd(&total[1], Cell{partial[0].kept});
  atomicAdd(&total[2], Cell{partial[0].fractions});
  atomicMax(&total[3], Cell{partial[0].highest});
  atomicMax(&total[4], Cell{partial[0].lowest_inverted});
}

template <class Word>
__global__ void survey(tensor::Layout layout, tensor::Encoding encoding, tensor::Ignored ignored,
                       Cell* total) {
  tensor::Survey own{};
  tensor::for_each_run<Word>(layout, this_worker(), [&](uint64_t bits, uint64_t length) {
    own.add(encoding, ignored, bits, length);
  });
  publish(own, total);
}

// A block must be given fewer than 2^32 elements. Those that find no slot in `table` go to `dropped`.
template <class Word>
__global__ void count(tensor::Layout layout, CountTable<Cell> table, Cell* dropped) {
  __shared__ Cell keys[kBlockSlots + 1];
  __shared__ unsigned counts[kBlockSlots + 1];
  for (uint32_t slot = threadIdx.x; slot <= kBlockSlots; slot += kThreads) {
    keys[slot] = 0;
    counts[slot] = 0;
  }
  __syncthreads();

  Cell lost = 0;
  const CountTable<unsigned> in_block{keys, counts, kBlockSlots};
  tensor::for_each_run<Word>(layout, this_worker(), [&](uint64_t bits, uint64_t length) {
    // One lost element spoils the pass, so the thread stops probing.
    if (lost != 0 || !(in_block.add(bits, length, kBlockProbes) || table.add(bits, length, kDeviceProbes)))
      lost += length;
  });
  __syncthreads();

  for (uint32_t slot = threadIdx.x; slot <= kBlockSlots; slot += kThreads) {
    if (counts[slot] != 0 && !table.add(~keys[slot], counts[slot], kDeviceProbes)) lost += counts[slot];
  }
  if (lost != 0) atomicAdd(dropped, lost);
}

// `result` is dense. The survey at `total` says only how many elements were written.
template <class Word>
__global__ void remap(tensor::Layout layout, tensor::Encoding encoding, tensor::Pairs pairs, Word* result,
                      Cell* total) {
  tensor::Survey own{};
  this_worker().for_each_index(layout.size, [&](uint64_t index) {
    result[index] = static_cast<Word>(pairs.apply(encoding, layout.at<Word>(index)));
    ++own.seen;
  });
  publish(own, total);
}

}  // namespace labelscan::cuda::kernels
