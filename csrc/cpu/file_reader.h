// Reads whole small files into one reused buffer.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cpu/path_opener.h"

namespace labelscan {

class FileReader {
 public:
  // The content, valid until the next call. Nothing unless it is a readable regular file of at most
  // `limit` bytes that starts with `signature`: the general readers find out why.
  std::optional<std::string_view> read(const std::string& path, size_t limit,
                                       std::string_view signature = {});

 private:
  PathOpener opener_;
  std::vector<char> buffer_;
};

}  // namespace labelscan
