// Listing folders and reading file stamps, without a Python object or a stat call per file.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace labelscan {

// Names in one folder, each list sorted. Links count as what they point to.
struct Folder {
  std::vector<std::string> files;  // Everything but folders, so devices and pipes too.
  std::vector<std::string> folders;
  std::vector<std::string> linked_folders;
  std::vector<std::pair<std::string, int>> broken;  // With the errno of following the link.
};

// Throws std::system_error. Calls `poll` now and then, which may throw to stop the listing.
Folder list_folder(const std::string& path, const std::function<void()>& poll);

// What tells that a file has changed. The size is -1 where stat fails.
struct Stamp {
  int64_t size = -1;
  int64_t modified_ns = 0;
  int64_t changed_ns = 0;
};

void read_stamps(const std::vector<std::string>& paths, Stamp* stamps);

}  // namespace labelscan
