// Where the elements of a strided tensor are, and which of them each GPU thread reads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "decode/portable.h"

namespace labelscan::tensor {

struct Axis {
  uint64_t length = 1;
  int64_t stride = 1;  // In elements.
};

// A tensor as DLPack describes it.
struct Strided {
  uintptr_t address = 0;
  uint32_t element_bytes = 1;
  std::vector<Axis> axes;
};

// A non-empty tensor with as few axes as will describe it. It is passed to kernels by value.
struct Layout {
  static constexpr int kMaxAxes = 16;

  uintptr_t address = 0;
  uint64_t size = 1;
  int axis_count = 0;
  Axis axes[kMaxAxes];

  // Element i is the tensor's i-th in row-major order.
  static Layout in_order(const Strided& tensor) {
    if (tensor.address % tensor.element_bytes != 0) throw std::invalid_argument("the tensor is misaligned");
    Layout layout;
    layout.address = tensor.address;
    for (const Axis& axis : tensor.axes) {
      if (axis.length == 0) throw std::invalid_argument("the tensor is empty");
      if (axis.length > 1) layout.append(axis);
    }
    if (layout.axis_count == 0) layout.append({1, 1});
    return layout;
  }

  // For work that does not depend on the order. Transposed and flipped tensors become dense.
  static Layout in_any_order(Strided tensor) {
    for (Axis& axis : tensor.axes) {
      if (axis.stride >= 0) continue;
      axis.stride = -axis.stride;
      tensor.address -= (axis.length - 1) * axis.stride * tensor.element_bytes;
    }
    std::sort(tensor.axes.begin(), tensor.axes.end(), [](Axis a, Axis b) { return a.stride > b.stride; });
    return in_order(tensor);
  }

  [[nodiscard]] LABELSCAN_HD bool is_dense() const { return axis_count == 1 && axes[0].stride == 1; }

  template <class Word>
  [[nodiscard]] LABELSCAN_HD const Word* first() const {
    return reinterpret_cast<const Word*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  template <class Word>
  [[nodiscard]] LABELSCAN_HD Word at(uint64_t index) const {
    int64_t offset = 0;
    for (int i = axis_count - 1; i > 0; --i) {
      offset += static_cast<int64_t>(index % axes[i].length) * axes[i].stride;
      index /= axes[i].length;
    }
    return first<Word>()[offset + static_cast<int64_t>(index) * axes[0].stride];
  }

 private:
  void append(Axis axis) {
    size *= axis.length;
    if (axis_count > 0 && axes[axis_count - 1].stride == axis.stride * static_cast<int64_t>(axis.length)) {
      axes[axis_count - 1] = {axes[axis_count - 1].length * axis.length, axis.stride};
      return;
    }
    if (axis_count == kMaxAxes) throw std::invalid_argument("the tensor has over 16 axes with gaps between");
    axes[axis_count++] = axis;
  }
};

// One thread's place in a launch.
struct Worker {
  uint32_t block;
  uint32_t blocks;
  uint32_t thread;
  uint32_t threads;

  // Each block takes one stretch of [0, count), and its threads take turns within it.
  template <class Visit>
  LABELSCAN_HD void for_each_index(uint64_t count, Visit&& visit) const {
    const uint64_t stretch = (count + blocks - 1) / blocks;
    const uint64_t start = stretch * block;
    const uint64_t end = least(start + stretch, count);
    for (uint64_t index = start + thread; index < end; index += threads) visit(index);
  }
};

// The widest load that a GPU thread has.
struct alignas(16) Chunk {
  uint64_t low;
  uint64_t high;
};

template <class Word, class Add>
LABELSCAN_HD void add_chunk(const Chunk chunk, Add&& add) {
  constexpr uint64_t kMask = UINT64_MAX >> (64 - 8 * sizeof(Word));
  const uint64_t first = chunk.low & kMask;
  if (chunk.low == chunk.high && chunk.low == first * (UINT64_MAX / kMask)) {
    add(first, sizeof(Chunk) / sizeof(Word));
    return;
  }
  for (uint32_t bit = 0; bit < 128; bit += 8 * sizeof(Word)) {
    add(((bit < 64 ? chunk.low : chunk.high) >> (bit % 64)) & kMask, 1);
  }
}

// Calls add(bits, count) for this worker's share of the elements. All workers together meet each once.
template <class Word, class Add>
LABELSCAN_HD void for_each_run(const Layout& layout, const Worker& worker, Add&& add) {
  uint64_t run_bits = 0;
  uint64_t run_length = 0;
  const auto extend = [&](uint64_t bits, uint64_t count) {
    if (bits != run_bits && run_length != 0) {
      add(run_bits, run_length);
      run_length = 0;
    }
    run_bits = bits;
    run_length += count;
  };
  uint64_t before = 0;  // Elements ahead of the first whole chunk.
  uint64_t chunked = 0;
  if (layout.is_dense()) {
    constexpr uint64_t kPerChunk = sizeof(Chunk) / sizeof(Word);
    before = (sizeof(Chunk) - layout.address % sizeof(Chunk)) % sizeof(Chunk) / sizeof(Word);
    before = least(before, layout.size);
    const uint64_t chunk_count = (layout.size - before) / kPerChunk;
    chunked = chunk_count * kPerChunk;
    const auto* chunks = reinterpret_cast<const Chunk*>(layout.first<Word>() + before);
    worker.for_each_index(chunk_count, [&](uint64_t index) { add_chunk<Word>(chunks[index], extend); });
  }
  worker.for_each_index(layout.size - chunked, [&](uint64_t index) {
    extend(layout.at<Word>(index < before ? index : index + chunked), 1);
  });
  if (run_length != 0) add(run_bits, run_length);
}

}  // namespace labelscan::tensor
