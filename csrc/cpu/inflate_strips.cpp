#include "cpu/inflate_strips.h"

#include <algorithm>
#include <memory>

#include "cpu/avx2_ops.h"
#include "cpu/decode_config.h"
#include "decode/adler.h"
#include "decode/inflate.h"

namespace labelscan {
namespace {

constexpr uint32_t kBytesPerRun = 4;  // With shorter runs a byte-wise inflater is faster.
constexpr uint32_t kMostBlocks = 64;

template <class Ops>
bool inflate_with(const std::vector<std::string_view>& streams, size_t size, uint8_t* out) {
  using Config = CpuConfig<Ops>;
  using Window = decode::RunWindow<Config>;
  if (size >= Window::kByteLimit) return false;
  const std::unique_ptr<decode::BlockCodes<Config>> codes(new decode::BlockCodes<Config>);
  const std::unique_ptr<typename Window::Storage> storage(new typename Window::Storage);
  const auto run_limit = std::min(Window::kRunLimit, static_cast<uint32_t>(size) / kBytesPerRun + 2);
  std::vector<uint8_t> padded;
  for (const std::string_view stream : streams) {
    if (stream.size() > size) return false;
    padded.assign(stream.begin(), stream.end());
    padded.resize(stream.size() + decode::kSlackBytes);
    decode::Inflater<Config> inflater(padded.data(), static_cast<uint32_t>(stream.size()), *codes);
    Window window(*storage);
    inflater.inflate(window, run_limit, kMostBlocks);
    if (window.size() != size) return false;
    window.seal();
    const uint32_t* runs = window.runs();
    decode::Adler32 adler;
    Ops::call([&] {
      adler.add(runs, window.last() + 1, 0, window.size());
      for (uint32_t i = 0; i <= window.last(); ++i) {
        const uint32_t start = decode::run_start(runs[i]);
        const uint32_t end = least(decode::run_start(runs[i + 1]), window.size());
        Ops::paint(out + start, end - start, static_cast<uint8_t>(decode::run_byte(runs[i])));
      }
    });
    if (!inflater.ends_with(adler.value())) return false;
    out += size;
  }
  return true;
}

}  // namespace

bool inflate_strips(const std::vector<std::string_view>& streams, size_t size, uint8_t* out) {
#ifdef LABELSCAN_X86
  if (use_avx2()) return inflate_with<Avx2Ops>(streams, size, out);
#endif
  return inflate_with<decode::PlainOps>(streams, size, out);
}

}  // namespace labelscan
