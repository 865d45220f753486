// A PNG's chunks, for the native decoders. Accepts only what labelscan/formats/png/decoder.py accepts.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "decode/count_png.h"

namespace labelscan {

constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1a\n";

// What becomes the file's traits.
struct PngEncoding {
  uint32_t depth = 0;
  uint32_t colour_type = 0;
  std::string palette;
  bool transparent = false;
  std::string exif;

  [[nodiscard]] auto fields() const { return std::tie(depth, colour_type, palette, transparent, exif); }
  bool operator<(const PngEncoding& other) const { return fields() < other.fields(); }
};

struct PngFile {
  decode::Image image{};
  PngEncoding encoding;
};

// What to do with a file that is too little compressed to have long runs.
enum class Noise : uint8_t { kDecline, kAccept };

// Checks every chunk and its CRC, and joins the IDAT bodies in `stream`, which has room for all of
// `content`. Declines what is damaged, interlaced or animated, and 16-bit colour.
std::optional<PngFile> parse_png(std::string_view content, uint8_t* stream, Noise noise);

}  // namespace labelscan
