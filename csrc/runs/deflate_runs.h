// Compresses bytes that are given as runs. zlib's run-length mode gives the same size, but it reads every
// byte, which took a quarter of the time of a fix.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace labelscan::runs {

struct ByteRun {
  uint32_t length;  // At least 1
  uint8_t byte;
};

// A zlib stream of one block, in which each match repeats the byte before it. There is at least one run.
std::string deflate_runs(const std::vector<ByteRun>& runs);

}  // namespace labelscan::runs
