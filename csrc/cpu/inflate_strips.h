// Inflates many small zlib streams in one call. A TIFF's strips are often single rows, and a call
// from Python for each would spend its time handing the GIL between threads.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace labelscan {

// Writes `size` bytes for each stream to `out`, which has decode::kSlackBytes to spare. Declines
// unless each stream has exactly that length, matches its Adler-32, and consists of long runs.
bool inflate_strips(const std::vector<std::string_view>& streams, size_t size, uint8_t* out);

}  // namespace labelscan
