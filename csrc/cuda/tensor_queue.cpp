#include "cuda/tensor_queue.h"

#include <map>
#include <memory>
#include <mutex>

#include "cuda/check.h"

namespace labelscan::cuda {
namespace {

constexpr size_t kWordBytes = sizeof(uint64_t);
constexpr size_t kSpareWords = 8192;

// The caller's library shares the thread's current device with us, so it must be put back.
class CurrentDevice {
 public:
  explicit CurrentDevice(int device) : device_(device) {
    check(cudaGetDevice(&previous_));
    check(cudaSetDevice(device_));
  }
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice() {
    if (previous_ != device_) cudaSetDevice(previous_);
  }

 private:
  int device_;
  int previous_ = 0;
};

struct FreeOnDevice {
  void operator()(uint64_t* words) const { cudaFree(words); }
};
using Memory = std::unique_ptr<uint64_t, FreeOnDevice>;

Memory allocate(size_t words) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, words * kWordBytes));
  return Memory(static_cast<uint64_t*>(memory));
}

// Buffers of kSpareWords that no stream is using. They stay until the process ends, because cudaFree
// waits for the whole device.
class Spares {
 public:
  Memory take(int device) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_device_.find(device);
    return found == by_device_.end() ? allocate(kSpareWords) : Memory(by_device_.extract(found).mapped());
  }

  void keep(int device, Memory memory) {
    const std::scoped_lock lock(mutex_);
    by_device_.emplace(device, memory.release());
  }

 private:
  std::mutex mutex_;
  std::multimap<int, uint64_t*> by_device_;
};

}  // namespace

std::vector<uint64_t> run_and_wait(const Queue& queue, const std::vector<uint64_t>& inputs,
                                   size_t output_words, const Launch& launch) {
  static Spares spares;
  const CurrentDevice current(queue.device);
  const size_t words = output_words + inputs.size();
  Memory memory = words <= kSpareWords ? spares.take(queue.device) : allocate(words);
  uint64_t* device_outputs = memory.get();
  uint64_t* device_inputs = device_outputs + output_words;
  std::vector<uint64_t> outputs(output_words);

  check(cudaMemsetAsync(device_outputs, 0, output_words * kWordBytes, queue.stream));
  if (!inputs.empty()) {
    check(cudaMemcpyAsync(device_inputs, inputs.data(), inputs.size() * kWordBytes, cudaMemcpyHostToDevice,
                          queue.stream));
  }
  launch(device_inputs, device_outputs);
  check(cudaMemcpyAsync(outputs.data(), device_outputs, output_words * kWordBytes, cudaMemcpyDeviceToHost,
                        queue.stream));
  check(cudaStreamSynchronize(queue.stream));

  if (words <= kSpareWords) spares.keep(queue.device, std::move(memory));
  return outputs;
}

}  // namespace labelscan::cuda
