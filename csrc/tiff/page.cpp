#include "tiff/page.h"

#include <algorithm>
#include <array>

#include "tiff/directory.h"
#include "tiff/segments.h"

namespace labelscan::tiff {
namespace {

enum Code : uint16_t {
  kSubfileType = 254,
  kWidth = 256,
  kHeight = 257,
  kBits = 258,
  kCompression = 259,
  kPhotometric = 262,
  kFillOrder = 266,
  kDescription = 270,
  kStripOffsets = 273,
  kOrientation = 274,
  kSamples = 277,
  kRowsPerStrip = 278,
  kStripSizes = 279,
  kPlanar = 284,
  kSoftware = 305,
  kPredictor = 317,
  kColourMap = 320,
  kTileWidth = 322,
  kTileHeight = 323,
  kTileOffsets = 324,
  kTileSizes = 325,
  kExtraSamples = 338,
  kSampleFormat = 339,
  kNodata = 42113,
};

constexpr std::array kOneNumber{kSubfileType, kWidth,       kHeight,    kCompression,  kPhotometric,
                                kFillOrder,   kOrientation, kSamples,   kRowsPerStrip, kPlanar,
                                kPredictor,   kTileWidth,   kTileHeight};
constexpr std::array kNumbers{kBits,        kStripOffsets, kStripSizes,   kColourMap,
                              kTileOffsets, kTileSizes,    kExtraSamples, kSampleFormat};
constexpr std::array kTexts{kDescription, kSoftware, kNodata};
// Names, dates, resolution, stated ranges, XMP, IPTC, Photoshop, EXIF, ICC, GeoTIFF and GDAL's metadata.
constexpr std::array kNoEffectOnPixels{
    269, 271, 272, 280, 281,   282,   283,   285,   286,   287,   296,   297,   306,   315,   316,   318,
    319, 340, 341, 700, 33432, 33550, 33723, 33922, 34264, 34377, 34665, 34675, 34735, 34736, 34737, 42112};

constexpr uint32_t kRgb = 2;
constexpr uint32_t kPalette = 3;
constexpr uint64_t kLongestSide = 1 << 20;
constexpr uint64_t kMostSamples = 64;
constexpr size_t kMostSegmentBytes = 1 << 24;  // Each thread holds one.
constexpr size_t kMostPageBytes = 1 << 28;     // The general reader shares a larger page between threads.

template <class Codes>
bool is_among(const Codes& codes, uint32_t code) {
  return std::find(codes.begin(), codes.end(), code) != codes.end();
}

// A vendor's tag can change what the others mean, so only known ones pass.
bool is_understood(const Directory::Tag& tag) {
  if (is_among(kOneNumber, tag.code)) return tag.is_unsigned() && tag.count == 1;
  if (is_among(kNumbers, tag.code)) return tag.is_unsigned();
  if (is_among(kTexts, tag.code)) return tag.is_text();
  return is_among(kNoEffectOnPixels, tag.code);
}

// The number that every item of a tag has, or 0 if they differ.
uint64_t value_of(const Directory& directory, Code code, uint64_t if_absent) {
  const Directory::Tag tag = directory.find(code);
  if (tag.count == 0) return if_absent;
  for (uint64_t i = 1; i < tag.count; ++i) {
    if (directory.number(tag, i) != directory.number(tag, 0)) return 0;
  }
  return directory.number(tag, 0);
}

// ImageJ and tifffile note planes without a directory in the description. Indica stores floats unmarked.
bool has_hidden_meaning(const Directory& directory) {
  const auto mentions = [&](Code code, std::string_view word) {
    return directory.find(code).bytes.find(word) != std::string_view::npos;
  };
  return mentions(kDescription, "images") || mentions(kDescription, "truncated") ||
         mentions(kSoftware, "Indica");
}

uint32_t colours_of(const Directory& directory, const Encoding& encoding) {
  if (encoding.type != 'u' || encoding.sample_bytes > 2) return 1;
  if (encoding.photometric == kRgb && (encoding.samples == 3 || encoding.samples == 4))
    return encoding.samples;
  const uint64_t extra = value_of(directory, kExtraSamples, 0);
  return encoding.samples == 2 && (extra == 1 || extra == 2) ? 2 : 1;
}

std::optional<Encoding> parse_encoding(const Directory& directory) {
  const uint64_t bits = value_of(directory, kBits, 1);
  const uint64_t format = value_of(directory, kSampleFormat, 1);
  const uint64_t samples = value_of(directory, kSamples, 1);
  const uint64_t photometric = value_of(directory, kPhotometric, UINT64_MAX);
  const uint64_t orientation = value_of(directory, kOrientation, 1);
  const uint64_t planar = value_of(directory, kPlanar, 1);
  if (bits != 8 && bits != 16 && bits != 32 && bits != 64) return std::nullopt;
  if (format < 1 || format > 3 || (format == 3 && bits == 8) || photometric > kPalette) return std::nullopt;
  if (samples < 1 || samples > kMostSamples || directory.find(kExtraSamples).count >= samples)
    return std::nullopt;
  if (orientation < 1 || orientation > 8 || (planar != 1 && (planar != 2 || samples > 1)))
    return std::nullopt;

  Encoding encoding;
  encoding.type = std::string_view("uif")[format - 1];
  encoding.sample_bytes = bits / 8;
  encoding.samples = samples;
  encoding.photometric = photometric;
  encoding.orientation = orientation;
  encoding.colours = colours_of(directory, encoding);
  if (photometric == kPalette) {
    constexpr size_t kEntries = 768;
    const Directory::Tag map = directory.find(kColourMap);
    if (map.count != kEntries || map.bytes.size() != 2 * kEntries) return std::nullopt;
    encoding.colour_map.resize(kEntries);
    for (size_t i = 0; i < kEntries; ++i) encoding.colour_map[i] = directory.number(map, i);
  }
  const std::string_view nodata = directory.find(kNodata).bytes;
  encoding.nodata = nodata.substr(0, nodata.find_last_not_of('\0') + 1);
  const auto is_visible = [](char letter) { return letter > ' ' && letter <= '~'; };
  if (!std::all_of(encoding.nodata.begin(), encoding.nodata.end(), is_visible)) return std::nullopt;
  return encoding;
}

bool parse_geometry(const Directory& directory, bool tiled, Page& page) {
  const uint64_t width = value_of(directory, kWidth, 0);
  const uint64_t height = value_of(directory, kHeight, 0);
  const uint64_t segment_width = tiled ? value_of(directory, kTileWidth, 0) : width;
  const uint64_t segment_height = tiled ? value_of(directory, kTileHeight, 0)
                                        : std::min(height, value_of(directory, kRowsPerStrip, height));
  const auto [shortest, longest] = std::minmax({width, height, segment_width, segment_height});
  if (shortest < 1 || longest > kLongestSide) return false;
  page.width = width;
  page.height = height;
  page.segment_width = segment_width;
  page.segment_height = segment_height;
  return page.segment_bytes() <= kMostSegmentBytes;
}

bool find_segments(std::string_view file, const Directory& directory, bool tiled, Page& page) {
  const size_t count =
      page.segments_across() * ((page.height + page.segment_height - 1) / page.segment_height);
  const Directory::Tag offsets = directory.find(tiled ? kTileOffsets : kStripOffsets);
  const Directory::Tag sizes = directory.find(tiled ? kTileSizes : kStripSizes);
  if (offsets.count != count || sizes.count != count || count * page.segment_bytes() > kMostPageBytes)
    return false;
  if (!tiled && directory.find(kTileOffsets).count + directory.find(kTileSizes).count != 0) return false;
  page.segments.reserve(count);
  size_t stored = 0;
  for (size_t i = 0; i < count; ++i) {
    const uint64_t offset = directory.number(offsets, i);
    const auto segment = slice(file, offset, directory.number(sizes, i));
    if (!segment || offset == 0 || segment->empty()) return false;
    page.segments.push_back(*segment);
    stored += segment->size();
  }
  return stored <= file.size();  // Segments that share their bytes could take any amount of time.
}

}  // namespace

std::optional<Page> parse_page(std::string_view file) {
  const std::optional<Directory> directory = Directory::parse(file);
  if (!directory || !std::all_of(directory->tags().begin(), directory->tags().end(), is_understood))
    return std::nullopt;
  if (has_hidden_meaning(*directory) || value_of(*directory, kFillOrder, 1) != 1) return std::nullopt;
  std::optional<Encoding> encoding = parse_encoding(*directory);
  const uint64_t compression = value_of(*directory, kCompression, kUncompressed);
  const uint64_t predictor = value_of(*directory, kPredictor, 1);
  if (!encoding || !is_decoded(compression)) return std::nullopt;
  if (predictor != 1 && (predictor != 2 || compression == kUncompressed)) return std::nullopt;

  Page page;
  page.encoding = std::move(*encoding);
  page.big_endian = directory->big_endian();
  page.differenced = predictor == 2;
  page.compression = compression;
  const bool tiled = directory->find(kTileWidth).count != 0;
  if (!parse_geometry(*directory, tiled, page) || !find_segments(file, *directory, tiled, page))
    return std::nullopt;
  return page;
}

}  // namespace labelscan::tiff
