// Lets a build change a constant without editing the source, so that a script can try many values.
#pragma once

#include <cstdint>
#include <string_view>

#ifndef LABELSCAN_TUNING
#define LABELSCAN_TUNING ""  // As in " FILES_PER_WARP=1 MOST_LANES=8"
#endif

namespace labelscan::cuda {

constexpr uint32_t tuned(std::string_view name, uint32_t usual,
                         std::string_view settings = LABELSCAN_TUNING) {
  for (size_t space = 0; space + name.size() + 1 < settings.size(); ++space) {
    size_t at = space + name.size() + 1;
    if (settings[space] != ' ' || settings[at] != '=' || settings.substr(space + 1, name.size()) != name)
      continue;
    uint32_t value = 0;
    for (++at; at < settings.size() && settings[at] != ' '; ++at) value = value * 10 + (settings[at] - '0');
    return value;
  }
  return usual;
}

static_assert(tuned("B", 7, " AB=1 B=25 C=3") == 25 && tuned("A", 7, " AB=1") == 7);

}  // namespace labelscan::cuda
