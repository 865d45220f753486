#pragma once

#include <cstring>

namespace labelscan {

// std::bit_cast, which C++17 lacks.
template <class To, class From>
To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

}  // namespace labelscan
