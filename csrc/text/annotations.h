// The parts of annotation files that are too many for Python.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace labelscan {

// Reads a YOLO file of boxes or of polygons that is plainly written and has no fault, and appends its
// classes. Returns the columns of its rows: 0 without rows, -1 where they vary, and kDeclined for any other
// file.
inline constexpr int32_t kDeclined = -2;
int32_t read_plain_yolo(std::string_view text, std::vector<int64_t>& classes);

// The pixels that COCO's compressed runs cover, or -1 where the text is not such runs.
int64_t sum_coco_runs(std::string_view text);

}  // namespace labelscan
