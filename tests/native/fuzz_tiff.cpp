// libFuzzer target: the TIFF parser stays in bounds, and each codec declines or agrees with a plain one.
#include <string>

#include "png_oracle.h"
#include "tiff/count_tiffs.h"
#include "tiff/segments.h"

namespace {

using namespace labelscan;

// The textbook's way, with a table of strings.
std::optional<Bytes> plain_lzw(const Bytes& stream) {
  std::vector<Bytes> table;  // From code 258 on
  Bytes out;
  Bytes previous;
  for (size_t at = 0;;) {
    const size_t next = 258 + table.size();
    const size_t width = next < 511 ? 9 : next < 1023 ? 10 : next < 2047 ? 11 : 12;
    if (at + width > 8 * stream.size()) return std::nullopt;
    size_t code = 0;
    for (const size_t end = at + width; at < end; ++at)
      code = code << 1 | (stream[at / 8] >> (7 - at % 8) & 1);
    if (code == 257) return out;
    if (code == 256) {
      table.clear();
      previous.clear();
      continue;
    }
    if (code > next || (code == next && previous.empty())) return std::nullopt;
    Bytes string = code < 256 ? Bytes(1, code) : code < next ? table[code - 258] : previous;
    if (code == next) string.push_back(string.front());
    if (!previous.empty()) {
      previous.push_back(string.front());
      table.push_back(previous);
    }
    out.insert(out.end(), string.begin(), string.end());
    previous = string;
  }
}

Bytes plain_packbits(const Bytes& stream) {
  Bytes out;
  for (size_t at = 0; at < stream.size();) {
    const auto header = static_cast<int8_t>(stream[at++]);
    for (int i = 0; i <= header; ++i) out.push_back(stream.at(at++));
    if (header < 0 && header != -128) out.insert(out.end(), 1 - header, stream.at(at++));
  }
  return out;
}

void compare_segment(uint32_t compression, std::string_view stored, uint32_t most) {
  Bytes out(most + tiff::SegmentDecoder::kOvershoot);
  const std::optional<size_t> size = tiff::SegmentDecoder().decode(compression, stored, out.data(), most);
  if (!size) return;
  require(*size <= most);
  out.resize(*size);
  const Bytes stream(stored.begin(), stored.end());
  size_t used = 0;
  if (compression == tiff::kLzw) return require(out == plain_lzw(stream));
  if (compression == tiff::kPackBits) return require(out == plain_packbits(stream));
  require(out == zlib_inflate(stream, 15, kMostInflated, used));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view file(reinterpret_cast<const char*>(data), size);
  const std::optional<tiff::Page> page = tiff::parse_page(file);
  if (!page || page->segment_bytes() > kMostInflated) return 0;
  for (const std::string_view segment : page->segments)
    compare_segment(page->compression, segment, page->segment_bytes());
  BatchInputs inputs({file});
  const Batch<tiff::Encoding> batch = tiff::count_tiffs(inputs);
  if (batch.answers.empty() || !batch.others.empty()) return 0;
  uint64_t counted = 0;
  for (const Counted& one : batch.entries) counted += one.count;
  require(counted * page->encoding.colours == uint64_t{page->width} * page->height * page->encoding.samples);
  return 0;
}
