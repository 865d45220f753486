#include "cpu/file_reader.h"

#include <sys/stat.h>

#include <algorithm>

namespace labelscan {

std::optional<std::string_view> FileReader::read(const std::string& path, size_t limit,
                                                 std::string_view signature) {
  constexpr size_t kFirstRead = 1 << 18;
  const auto [folder, name] = opener_.locate(path);
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const Descriptor file(openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat status{};
  if (file.get() < 0 || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const auto size = static_cast<size_t>(status.st_size);
  if (size > limit || size < signature.size()) return std::nullopt;
  size_t done = 0;
  do {
    // One byte too many shows a file that is longer than its stated size.
    const size_t wanted = done == 0 ? std::min(size + 1, kFirstRead) : size + 1 - done;
    buffer_.resize(std::max(buffer_.size(), done + wanted));
    const ssize_t got = ::read(file.get(), buffer_.data() + done, wanted);
    if (got < 0 || (got == 0 && size != 0)) return std::nullopt;
    done += got;
    if (std::string_view(buffer_.data(), done).substr(0, signature.size()) != signature) return std::nullopt;
  } while (done < size);
  if (done != size) return std::nullopt;
  return std::string_view(buffer_.data(), size);
}

}  // namespace labelscan
