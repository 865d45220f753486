#include "text/annotations.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace labelscan {
namespace {

constexpr int32_t kBoxColumns = 5;

// Takes digits with an optional fraction from the front of a line. The result is negative if there are none.
double take_number(std::string_view& line, bool whole) {
  double value = 0;
  double scale = 1;
  size_t at = 0;
  const auto is_digit = [&] { return at < line.size() && line[at] >= '0' && line[at] <= '9'; };
  for (; is_digit(); ++at) value = (10 * value) + (line[at] - '0');
  if (at == 0 || at > 9) return -1;
  if (!whole && at < line.size() && line[at] == '.') {
    for (++at; is_digit(); ++at) {
      scale *= 0.1;
      value += scale * (line[at] - '0');
    }
  }
  if (at < line.size() && line[at] != ' ') return -1;
  line.remove_prefix(std::min(at + 1, line.size()));
  return value;
}

struct Row {
  int32_t columns = kDeclined;
  double label = 0;
  double digest = 0;  // Equal for equal rows
};

Row read_row(std::string_view line) {
  Row row{1, take_number(line, true), 0};
  if (row.label < 0) return {};
  row.digest = row.label;
  std::array<double, 2> lowest{1, 1};
  std::array<double, 2> highest{};
  std::array<double, 2> last{};
  for (; !line.empty(); ++row.columns) {
    const double value = take_number(line, false);
    if (value < 0 || value > 1) return {};
    const size_t axis = row.columns % 2;
    lowest[axis] = std::min(lowest[axis], value);
    highest[axis] = std::max(highest[axis], value);
    last[axis] = value;
    row.digest += value * std::sqrt(row.columns + 1.5);
  }
  const bool has_area = row.columns == kBoxColumns ? last[0] > 0 && last[1] > 0
                                                   : highest[0] > lowest[0] && highest[1] > lowest[1];
  return row.columns >= kBoxColumns && row.columns % 2 == 1 && has_area ? row : Row{};
}

}  // namespace

int32_t read_plain_yolo(std::string_view text, std::vector<int64_t>& classes) {
  std::vector<Row> rows;
  int32_t columns = 0;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (!line.empty() && line.back() == '\r') line.remove_suffix(1);
    if (line.empty()) continue;
    const Row row = read_row(line);
    if (row.columns == kDeclined ||
        (!rows.empty() && (row.columns == kBoxColumns) != (columns == kBoxColumns)))
      return kDeclined;
    columns = rows.empty() || columns == row.columns ? row.columns : -1;
    rows.push_back(row);
  }
  std::vector<double> digests(rows.size());
  std::transform(rows.begin(), rows.end(), digests.begin(), [](const Row& row) { return row.digest; });
  std::sort(digests.begin(), digests.end());
  if (std::adjacent_find(digests.begin(), digests.end()) != digests.end()) return kDeclined;
  for (const Row& row : rows) classes.push_back(static_cast<int64_t>(row.label));
  return columns;
}

// A number is a series of characters from '0' on, each with five bits and a flag that more follow. From the
// fourth run on, it is the difference from the run of the same colour before.
int64_t sum_coco_runs(std::string_view text) {
  constexpr int64_t kLongest = int64_t{1} << 32;
  std::array<int64_t, 2> before{};
  int64_t total = 0;
  int64_t number = 0;
  int bits = 0;
  size_t runs = 0;
  for (const char character : text) {
    const int code = character - '0';
    if (code < 0 || code > 63 || bits > 30) return -1;
    number |= int64_t{code & 31} << bits;
    bits += 5;
    if ((code & 32) != 0) continue;
    if ((code & 16) != 0) number -= int64_t{1} << bits;
    const int64_t run = number + (runs > 2 ? before[runs % 2] : 0);
    if (run < 0 || run >= kLongest) return -1;
    before[runs++ % 2] = run;
    total += run;
    number = bits = 0;
  }
  return bits == 0 ? total : -1;
}

}  // namespace labelscan
