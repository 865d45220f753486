#include <algorithm>
#include <string>

#include "cuda/check.h"
#include "cuda/tensor_kernels.h"
#include "cuda/tensors.h"

namespace labelscan::cuda {
namespace {

using kernels::Cell;
using tensor::Layout;

constexpr size_t kSurveyWords = 5;
constexpr uint64_t kSlotsForClasses = 1024;
constexpr uint64_t kSlotsForInstances = 1 << 18;  // Room for every 16-bit value

static_assert(sizeof(Cell) == sizeof(uint64_t));

Cell* as_cells(uint64_t* words) { return reinterpret_cast<Cell*>(words); }

uint32_t blocks_for(uint64_t elements) {
  constexpr uint64_t kFewestPerBlock = uint64_t{16} * kernels::kThreads;
  constexpr uint64_t kMostPerBlock = uint64_t{1} << 31;  // A block's counts have 32 bits.
  constexpr uint64_t kFullDevice = 1024;
  const uint64_t blocks = std::max(std::min(elements / kFewestPerBlock + 1, kFullDevice),  //
                                   elements / kMostPerBlock + 1);
  if (blocks > INT32_MAX) throw std::invalid_argument("the tensor has too many elements");
  return static_cast<uint32_t>(blocks);
}

template <class... Parameters>
void launch(const Queue& queue, void (*kernel)(Layout, Parameters...), const Layout& layout,
            Parameters... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(blocks_for(layout.size));
  config.blockDim = dim3(kernels::kThreads);
  config.stream = queue.stream;
  check(cudaLaunchKernelEx(&config, kernel, layout, arguments...));
}

void require_all(uint64_t met, const Layout& layout) {
  if (met == layout.size) return;
  throw Error("the kernel met " + std::to_string(met) + " of " + std::to_string(layout.size) +
              " elements, which is a bug in labelscan");
}

// The keys, then the counts, then the number of elements that found no slot.
std::vector<uint64_t> fill_table(const DeviceTensor& labels, const Layout& layout, uint64_t slots) {
  return run_and_wait(labels.queue, {}, 2 * (slots + 1) + 1, [&](const uint64_t*, uint64_t* outputs) {
    Cell* keys = as_cells(outputs);
    const kernels::CountTable<Cell> table{keys, keys + slots + 1, slots};
    tensor::with_word(labels.encoding.bytes, [&](auto word) {
      launch(labels.queue, kernels::count<decltype(word)>, layout, table, keys + 2 * (slots + 1));
    });
  });
}

}  // namespace

tensor::Survey survey_tensor(const DeviceTensor& labels, const tensor::Ignored& ignored) {
  const Layout layout = Layout::in_any_order(labels.elements);
  const std::vector<uint64_t> values(ignored.values, ignored.values + ignored.size);
  const auto total = run_and_wait(labels.queue, values, kSurveyWords, [&](const uint64_t* in, uint64_t* out) {
    tensor::with_word(labels.encoding.bytes, [&](auto word) {
      launch(labels.queue, kernels::survey<decltype(word)>, layout, labels.encoding,
             tensor::Ignored{in, ignored.size}, as_cells(out));
    });
  });
  require_all(total[0], layout);
  return {total[0], total[1], total[2], total[3], total[4]};
}

std::optional<std::vector<CountedBits>> count_tensor(const DeviceTensor& labels) {
  const Layout layout = Layout::in_any_order(labels.elements);
  for (const uint64_t slots : {kSlotsForClasses, kSlotsForInstances}) {
    const std::vector<uint64_t> table = fill_table(labels, layout, slots);
    const uint64_t dropped = table.back();
    std::vector<CountedBits> counted;
    uint64_t met = dropped;
    for (uint64_t slot = 0; slot <= slots; ++slot) {
      const uint64_t count = table[slots + 1 + slot];
      if (count != 0) counted.push_back({~table[slot], count});
      met += count;
    }
    require_all(met, layout);
    if (dropped == 0) return counted;
  }
  return std::nullopt;
}

void remap_tensor(const DeviceTensor& labels, const tensor::Pairs& pairs, const DeviceTensor& result) {
  const Layout layout = Layout::in_order(labels.elements);
  const Layout written = Layout::in_order(result.elements);
  if (!written.is_dense() || written.size != layout.size || result.encoding.bytes != labels.encoding.bytes ||
      result.queue.device != labels.queue.device) {
    throw std::invalid_argument("the result does not match the labels");
  }
  std::vector<uint64_t> table(pairs.sources, pairs.sources + pairs.size);
  table.insert(table.end(), pairs.targets, pairs.targets + pairs.size);
  const auto total = run_and_wait(labels.queue, table, kSurveyWords, [&](const uint64_t* in, uint64_t* out) {
    tensor::with_word(labels.encoding.bytes, [&](auto word) {
      using Word = decltype(word);
      launch(labels.queue, kernels::remap<Word>, layout, labels.encoding,
             tensor::Pairs{in, in + pairs.size, pairs.size}, const_cast<Word*>(written.first<Word>()),
             as_cells(out));
    });
  });
  require_all(total[0], layout);
}

}  // namespace labelscan::cuda
