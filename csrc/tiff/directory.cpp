#include "tiff/directory.h"

#include <algorithm>
#include <array>

namespace labelscan::tiff {

using namespace std::string_view_literals;

std::optional<Directory> Directory::parse(std::string_view file) {
  constexpr std::array<uint8_t, 19> kTypeBytes{0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 0, 0, 0, 8, 8, 0};
  constexpr uint64_t kMostTags = 256;
  constexpr size_t kLongestHeader = 16;
  if (file.size() < kLongestHeader) return std::nullopt;
  const bool is_big = file.substr(0, 8) == "II+\0\x08\0\0\0"sv || file.substr(0, 8) == "MM\0+\0\x08\0\0"sv;
  if (!is_big && file.substr(0, 4) != "II*\0"sv && file.substr(0, 4) != "MM\0*"sv) return std::nullopt;
  Directory directory;
  directory.big_endian_ = file[0] == 'M';
  const size_t word = is_big ? 8 : 4;
  const size_t entry_bytes = 4 + 2 * word;

  const uint64_t start = directory.read(file.substr(word, word));
  const auto counter = slice(file, start, is_big ? 8 : 2);
  if (!counter || start < 2 * word) return std::nullopt;
  const uint64_t entries = directory.read(*counter);
  if (entries > kMostTags) return std::nullopt;
  const auto table = slice(file, start + counter->size(), entries * entry_bytes + word);
  if (!table || directory.read(table->substr(entries * entry_bytes)) != 0) return std::nullopt;

  directory.tags_.reserve(entries);
  for (uint64_t i = 0; i < entries; ++i) {
    const std::string_view entry = table->substr(i * entry_bytes, entry_bytes);
    const auto code = static_cast<uint32_t>(directory.read(entry.substr(0, 2)));
    const auto type = static_cast<uint32_t>(directory.read(entry.substr(2, 2)));
    const uint64_t count = directory.read(entry.substr(4, word));
    if (type >= kTypeBytes.size() || kTypeBytes[type] == 0 || count == 0 || count > file.size())
      return std::nullopt;
    if (i > 0 && code <= directory.tags_.back().code) return std::nullopt;
    const std::string_view field = entry.substr(4 + word);
    const uint64_t size = count * kTypeBytes[type];
    if (size > word && directory.read(field) < 2 * word) return std::nullopt;
    const auto bytes = size <= word ? field.substr(0, size) : slice(file, directory.read(field), size);
    if (!bytes) return std::nullopt;
    directory.tags_.push_back({code, type, count, *bytes});
  }
  return directory;
}

Directory::Tag Directory::find(uint32_t code) const {
  const auto found =
      std::find_if(tags_.begin(), tags_.end(), [&](const Tag& tag) { return tag.code == code; });
  return found == tags_.end() ? Tag{} : *found;
}

}  // namespace labelscan::tiff
