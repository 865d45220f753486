// Keeps the last folder open, so that the kernel resolves it once and not for each file in it.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <string>
#include <string_view>
#include <utility>

namespace labelscan {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(-1); }

  void reset(int number) {
    if (number_ >= 0) close(number_);
    number_ = number;
  }

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

class PathOpener {
 public:
  // The first two arguments for openat or fstatat.
  std::pair<int, const char*> locate(const std::string& path) {
    const size_t name_start = path.rfind('/') + 1;
    const std::string_view folder(path.data(), name_start);
    if (folder != folder_) {
      folder_ = folder;
      descriptor_.reset(open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    }
    if (descriptor_.get() < 0) return {AT_FDCWD, path.c_str()};
    return {descriptor_.get(), path.c_str() + name_start};
  }

 private:
  std::string folder_;
  Descriptor descriptor_;
};

}  // namespace labelscan
