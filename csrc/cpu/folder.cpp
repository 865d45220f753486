#include "cpu/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <string_view>
#include <system_error>

#include "cpu/path_opener.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

namespace labelscan {
namespace {

constexpr size_t kEntriesPerPoll = 1024;

struct CloseFolder {
  void operator()(DIR* folder) const { closedir(folder); }
};

void add_entry(int folder_descriptor, const dirent& entry, Folder& folder) {
  const char* name = static_cast<const char*>(entry.d_name);
  struct stat status{};
  if (entry.d_type != DT_LNK && entry.d_type != DT_UNKNOWN) {
    (entry.d_type == DT_DIR ? folder.folders : folder.files).emplace_back(name);
  } else if (fstatat(folder_descriptor, name, &status, 0) != 0) {
    folder.broken.emplace_back(name, errno);
  } else if (!S_ISDIR(status.st_mode)) {
    folder.files.emplace_back(name);
  } else {
    const bool linked =
        fstatat(folder_descriptor, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode);
    (linked ? folder.linked_folders : folder.folders).emplace_back(name);
  }
}

int64_t nanoseconds(const timespec& time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000U + time.tv_nsec);
}

}  // namespace

Folder list_folder(const std::string& path, const std::function<void()>& poll) {
  const std::unique_ptr<DIR, CloseFolder> handle(opendir(path.c_str()));
  if (!handle) throw std::system_error(errno, std::generic_category());
  Folder folder;
  for (size_t seen = 1;; ++seen) {
    if (seen % kEntriesPerPoll == 0) poll();
    errno = 0;
    const dirent* entry = readdir(handle.get());
    if (entry == nullptr && errno != 0) throw std::system_error(errno, std::generic_category());
    if (entry == nullptr) break;
    const std::string_view name = static_cast<const char*>(entry->d_name);
    if (name != "." && name != "..") add_entry(dirfd(handle.get()), *entry, folder);
  }
  for (auto* names : {&folder.files, &folder.folders, &folder.linked_folders})
    std::sort(names->begin(), names->end());
  std::sort(folder.broken.begin(), folder.broken.end());
  return folder;
}

void read_stamps(const std::vector<std::string>& paths, Stamp* stamps) {
  constexpr int64_t kFolderSize = -2;
  PathOpener opener;
  for (const std::string& path : paths) {
    const auto [folder, name] = opener.locate(path);
    struct stat status{};
    const bool found = fstatat(folder, name, &status, 0) == 0;
    const int64_t size = S_ISDIR(status.st_mode) ? kFolderSize : status.st_size;
    *stamps++ = found ? Stamp{size, nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)} : Stamp{};
  }
}

}  // namespace labelscan
