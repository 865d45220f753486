// The usual rewrite of a mask, run by run: a PNG of one byte a pixel, through a table.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace labelscan::runs {

// The new image data, as a zlib stream. Nothing for a file that is declined.
std::optional<std::string> remap_png(std::string_view content, const std::array<uint8_t, 256>& table);

}  // namespace labelscan::runs
