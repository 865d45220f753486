// The run decoder's sizes on a CPU. They decide speed and what is declined, never a count.
#pragma once

#include <cstdint>

namespace labelscan {

template <class InnerSteps>
struct CpuConfig {
  using Ops = InnerSteps;
  static constexpr uint32_t kLengthTableBits = 10;
  static constexpr uint32_t kDistanceTableBits = 8;
  static constexpr uint32_t kIndexShift = 6;
  static constexpr uint32_t kWindowRuns = 1U << 16;
  static constexpr uint32_t kWindowBytes = 1U << 20;
  static constexpr uint32_t kRowBytes = 1U << 18;
  static constexpr uint32_t kMostPixels = 2048;       // Distinct ones, of 16 bits or more.
  static constexpr uint64_t kMostBytes = 1U << 30;    // Inflated. Bounds the time until Ctrl-C is heard.
  static constexpr uint32_t kMostSteps = UINT32_MAX;  // Of WorkBudget, for a whole file.
};

}  // namespace labelscan
