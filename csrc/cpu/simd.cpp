#include "cpu/simd.h"

#include <cstdlib>
#include <string_view>

namespace labelscan {

bool use_avx2() {
#ifdef LABELSCAN_X86
  static const bool usable = [] {
    const char* forced = std::getenv("LABELSCAN_SIMD");
    if (forced != nullptr && std::string_view(forced) == "portable") return false;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
           __builtin_cpu_supports("pclmul");
  }();
  return usable;
#else
  return false;
#endif
}

}  // namespace labelscan
