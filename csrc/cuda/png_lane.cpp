#include "cuda/png_lane.h"

#include <algorithm>
#include <atomic>

#include "cpu/count_pngs.h"
#include "cuda/check.h"

namespace labelscan::cuda {

int lanes_for(int device) {
  check(cudaSetDevice(device));
  int processors = 0;
  check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device));
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  check(cudaMemGetInfo(&free_bytes, &total_bytes));
  const size_t affordable = free_bytes / kShareOfFreeMemory / sizeof(DeviceMemory);
  if (affordable == 0) throw Error("the GPU's memory is full");
  const size_t useful = std::clamp(processors / kProcessorsPerLane, 2, kMostLanes);
  return static_cast<int>(std::min(useful, affordable));
}

PngLane::PngLane(int device) : device_(device) {
  check(cudaSetDevice(device));
  void* allocated = nullptr;
  check(cudaMalloc(&allocated, sizeof(DeviceMemory)));
  memory_.reset(static_cast<DeviceMemory*>(allocated));
  check(cudaMallocHost(&allocated, sizeof(HostMemory)));
  host_.reset(static_cast<HostMemory*>(allocated));
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  stream_.reset(stream);
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventBlockingSync | cudaEventDisableTiming));
  event_.reset(event);
}

PngBatch PngLane::count(PngInputs& inputs) {
  PngBatch batch;
  batch.tried = stage(inputs);
  if (staged_.empty()) return batch;
  decode_staged();
  const Results& results = host_->results;
  for (size_t i = 0; i < staged_.size(); ++i) {
    if (results.outcomes[i].distinct > GpuConfig::kMostPixels)
      throw Error("the kernel's result is malformed");
    batch.add(staged_[i].input, staged_[i].file, results.outcomes[i], results.found[i]);
  }
  compare_one_with_cpu();
  return batch;
}

// Reads, checks CRCs and packs the streams. Returns how many inputs were tried.
size_t PngLane::stage(PngInputs& inputs) {
  constexpr size_t kRoomForOne = kLargestFile + 8 + decode::kSlackBytes;
  staged_.clear();
  staged_bytes_ = 0;
  size_t input = 0;
  for (;
       staged_.size() < kBatchFiles && staged_bytes_ + kRoomForOne <= kBatchBytes && inputs.should_try(input);
       ++input) {
    const std::optional<std::string_view> content = inputs.load(input, kLargestFile);
    if (!content) continue;
    std::optional<PngFile> file = parse_png(*content, host_->inputs.streams + staged_bytes_, Noise::kDecline);
    if (!file || !decode::fits<GpuConfig>(file->image)) continue;
    host_->inputs.jobs[staged_.size()] = {file->image, static_cast<uint32_t>(staged_bytes_)};
    staged_bytes_ += (size_t{file->image.stream_size} + 7) / 8 * 8;
    staged_.push_back({input, std::move(*file)});
  }
  return input;
}

void PngLane::decode_staged() {
  const auto files = static_cast<uint32_t>(staged_.size());
  const size_t input_bytes = offsetof(Inputs, streams) + staged_bytes_ + decode::kSlackBytes;
  const size_t result_bytes = offsetof(Results, found) + files * sizeof(Results::found[0]);
  DeviceMemory* memory = memory_.get();
  check(cudaSetDevice(device_));
  check(cudaMemcpyAsync(&memory->inputs, &host_->inputs, input_bytes, cudaMemcpyHostToDevice, stream_.get()));
  check(cudaMemsetAsync(&memory->results, 0, result_bytes, stream_.get()));
  for (uint32_t bytes = 1; bytes <= 4; ++bytes) {
    const auto has_width = [&](const Staged& one) { return one.file.image.pixel_bytes() == bytes; };
    if (std::any_of(staged_.begin(), staged_.end(), has_width))
      check(launch_png_kernel(memory, files, bytes, stream_.get()));
  }
  wait();  // A copy queued behind the kernel could hold up other streams that share its hardware queue.
  check(cudaMemcpyAsync(&host_->results, &memory->results, result_bytes, cudaMemcpyDeviceToHost,
                        stream_.get()));
  wait();
}

// Sleeps instead of spinning, which leaves the core to the CPU decoder.
void PngLane::wait() {
  check(cudaEventRecord(event_.get(), stream_.get()));
  check(cudaEventSynchronize(event_.get()));
}

// Adler-32 does not cover unfiltering, so a faulty GPU or compiler could go unnoticed there.
// The choice of file rotates, so that every block, warp and shared slot gets its turn.
void PngLane::compare_one_with_cpu() {
  constexpr size_t kStride = 389;  // A prime, so that it reaches every place in a batch.
  static std::atomic<size_t> recounts{0};
  size_t file = recounts++ * kStride % staged_.size();
  for (size_t left = staged_.size(); host_->results.outcomes[file].distinct == 0;) {
    if (--left == 0) return;
    file = (file + 1) % staged_.size();
  }
  const decode::Outcome* answered = &host_->results.outcomes[file];
  const Inputs::Job& job = host_->inputs.jobs[file];
  const StreamCounts cpu = count_stream_on_cpu(job.image, host_->inputs.streams + job.offset);
  if (cpu.outcome.distinct == 0) return;  // The two budgets run out at slightly different points.
  const size_t bytes = answered->distinct * sizeof(decode::PixelCount);
  if (cpu.outcome.distinct != answered->distinct || cpu.outcome.runs != answered->runs ||
      std::memcmp(cpu.found, host_->results.found[file], bytes) != 0) {
    throw Error("its counts differ from the CPU's");
  }
}

}  // namespace labelscan::cuda
