#include "cpu/png_file.h"

#include <algorithm>
#include <array>

#include "cpu/crc32.h"

namespace labelscan {
namespace {

constexpr size_t kChunkOverhead = 12;
constexpr size_t kLongestExif = 1 << 16;

struct Chunk {
  std::string_view kind;
  std::string_view body;
};

uint32_t big_endian(std::string_view bytes, size_t at) {
  uint32_t word = 0;
  std::memcpy(&word, bytes.data() + at, sizeof word);
  return __builtin_bswap32(word);
}

bool is_letter(char character) { return (character | 32) >= 'a' && (character | 32) <= 'z'; }

// Takes the first chunk off `rest`.
std::optional<Chunk> next_chunk(std::string_view& rest) {
  if (rest.size() < kChunkOverhead) return std::nullopt;
  const size_t length = big_endian(rest, 0);
  if (length > rest.size() - kChunkOverhead) return std::nullopt;
  const Chunk chunk{rest.substr(4, 4), rest.substr(8, length)};
  const uint32_t crc = crc32(reinterpret_cast<const uint8_t*>(rest.data()) + 4, 4 + length);
  if (crc != big_endian(rest, 8 + length) || !std::all_of(chunk.kind.begin(), chunk.kind.end(), is_letter)) {
    return std::nullopt;
  }
  rest.remove_prefix(kChunkOverhead + length);
  return chunk;
}

bool read_header(const Chunk& chunk, PngFile& file) {
  constexpr std::array<uint32_t, 7> kChannels{1, 0, 3, 1, 2, 0, 4};
  constexpr std::string_view kPlainMethods("\0\0\0", 3);
  if (chunk.kind != "IHDR" || chunk.body.size() != 13 || chunk.body.substr(10) != kPlainMethods) return false;
  const uint32_t depth = file.encoding.depth = static_cast<uint8_t>(chunk.body[8]);
  const uint32_t type = file.encoding.colour_type = static_cast<uint8_t>(chunk.body[9]);
  if (type >= kChannels.size() || kChannels[type] == 0) return false;
  const bool packed = (depth == 1 || depth == 2 || depth == 4) && kChannels[type] == 1;
  file.image = {big_endian(chunk.body, 0), big_endian(chunk.body, 4), depth * kChannels[type], 0};
  return (packed || depth == 8 || (depth == 16 && type == 0)) && file.image.width != 0 &&
         file.image.height != 0;
}

bool read_metadata(const Chunk& chunk, PngEncoding& encoding) {
  if (chunk.kind == "PLTE") {
    encoding.palette = chunk.body;
    return !chunk.body.empty() && chunk.body.size() % 3 == 0 && chunk.body.size() / 3 <= 256;
  }
  if (chunk.kind == "tRNS") encoding.transparent = true;
  if (chunk.kind == "eXIf") {
    if (chunk.body.size() > kLongestExif) return false;
    encoding.exif = chunk.body;
  }
  const bool ancillary = (chunk.kind[0] & 32) != 0;
  return ancillary && chunk.kind != "fdAT";
}

// Saves a photograph the attempt. An uncompressed mask is as large, but shows runs in its first data.
bool looks_like_noise(size_t file_size, const decode::Image& image, std::string_view first_data) {
  constexpr size_t kAlwaysTried = 1 << 15;
  if (file_size <= kAlwaysTried || (file_size - kAlwaysTried) * 4 / image.height <= image.row_bytes())
    return false;
  const std::string_view sample = first_data.substr(0, 2048);
  size_t repeats = 0;
  for (size_t i = 1; i < sample.size(); ++i) repeats += static_cast<size_t>(sample[i] == sample[i - 1]);
  return sample.size() >= 256 && 4 * repeats < sample.size();
}

}  // namespace

std::optional<PngFile> parse_png(std::string_view content, uint8_t* stream, Noise noise) {
  constexpr uint32_t kPalette = 3;
  if (content.substr(0, kPngSignature.size()) != kPngSignature) return std::nullopt;
  std::string_view rest = content.substr(kPngSignature.size());
  PngFile file;
  std::optional<Chunk> chunk = next_chunk(rest);
  if (!chunk || !read_header(*chunk, file)) return std::nullopt;
  for (chunk = next_chunk(rest); chunk && chunk->kind != "IDAT"; chunk = next_chunk(rest)) {
    if (!read_metadata(*chunk, file.encoding)) return std::nullopt;
  }
  if (!chunk || (file.encoding.colour_type == kPalette && file.encoding.palette.empty())) return std::nullopt;
  if (noise == Noise::kDecline && looks_like_noise(content.size(), file.image, chunk->body))
    return std::nullopt;
  for (; chunk && chunk->kind == "IDAT"; chunk = next_chunk(rest)) {
    std::memcpy(stream + file.image.stream_size, chunk->body.data(), chunk->body.size());
    file.image.stream_size += static_cast<uint32_t>(chunk->body.size());
  }
  for (; chunk && chunk->kind != "IEND"; chunk = next_chunk(rest)) {
    if (!read_metadata(*chunk, file.encoding)) return std::nullopt;
  }
  if (!chunk) return std::nullopt;
  return file;
}

}  // namespace labelscan
