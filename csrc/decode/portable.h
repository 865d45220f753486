// What lets the same code run on CPU threads and in CUDA threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define LABELSCAN_HD __host__ __device__ __forceinline__
#define LABELSCAN_HD_OUTLINED __host__ __device__ __noinline__ inline
#else
#define LABELSCAN_HD __attribute__((always_inline)) inline
#define LABELSCAN_HD_OUTLINED __attribute__((noinline)) inline
#endif

#define LABELSCAN_LIKELY(condition) __builtin_expect(static_cast<bool>(condition), 1)
#define LABELSCAN_UNLIKELY(condition) __builtin_expect(static_cast<bool>(condition), 0)

namespace labelscan {

// std::min and std::max are host functions.
template <class Number>
LABELSCAN_HD constexpr Number least(Number a, Number b) {
  return a < b ? a : b;
}

template <class Number>
LABELSCAN_HD Number most(Number a, Number b) {
  return a > b ? a : b;
}

}  // namespace labelscan
