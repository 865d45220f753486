// The tags of a TIFF or BigTIFF that has one directory.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace labelscan::tiff {

class Directory {
 public:
  struct Tag {
    uint32_t code = 0;
    uint32_t type = 0;
    uint64_t count = 0;
    std::string_view bytes;

    [[nodiscard]] bool is_text() const { return type == 2; }
    [[nodiscard]] bool is_unsigned() const { return type == 3 || type == 4 || type == 16; }
  };

  // Nothing unless the tags ascend, lie inside the file, and no other directory follows.
  static std::optional<Directory> parse(std::string_view file);

  [[nodiscard]] bool big_endian() const { return big_endian_; }
  [[nodiscard]] const std::vector<Tag>& tags() const { return tags_; }

  // An absent tag has a count of 0.
  [[nodiscard]] Tag find(uint32_t code) const;

  // `index` is below the tag's count.
  [[nodiscard]] uint64_t number(const Tag& tag, uint64_t index) const {
    const size_t width = tag.bytes.size() / tag.count;
    return read(tag.bytes.substr(index * width, width));
  }

 private:
  [[nodiscard]] uint64_t read(std::string_view bytes) const {
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.size(); ++i)
      value = value << 8 | static_cast<uint8_t>(bytes[big_endian_ ? i : bytes.size() - 1 - i]);
    return value;
  }

  bool big_endian_ = false;
  std::vector<Tag> tags_;
};

// Nothing unless all of it lies inside `file`.
inline std::optional<std::string_view> slice(std::string_view file, uint64_t offset, uint64_t size) {
  if (offset > file.size() || size > file.size() - offset) return std::nullopt;
  return file.substr(offset, size);
}

}  // namespace labelscan::tiff
