// NumPy can only gather stretches of an array through an index for each element.
#include <algorithm>
#include <cstring>

#include "python/bindings.h"
#include "python/convert.h"

namespace labelscan {
namespace {

using Integers = py::array_t<int64_t, py::array::c_style | py::array::forcecast>;

// A source, and its place among all sources laid end to end.
struct Piece {
  const char* data;
  int64_t start;
  int64_t end;
};

std::vector<Piece> pieces_of(const py::list& sources, const py::dtype& dtype) {
  std::vector<Piece> pieces;
  int64_t start = 0;
  for (const py::handle source : sources) {
    const auto array = py::reinterpret_borrow<py::array>(source);
    if (!py::isinstance<py::array>(source) || !array.dtype().equal(dtype) ||
        (array.flags() & py::array::c_style) == 0) {
      throw py::value_error("the sources must be contiguous arrays of the target's type");
    }
    pieces.push_back({static_cast<const char*>(array.data()), start, start + array.size()});
    start += array.size();
  }
  return pieces;
}

void gather(const py::list& sources, const Integers& starts, const Integers& sizes, py::array& target) {
  if (starts.size() != sizes.size() || (target.flags() & py::array::c_style) == 0)
    throw py::value_error("each stretch needs a size, and the target must be contiguous");
  const std::vector<Piece> pieces = pieces_of(sources, target.dtype());
  const auto all_starts = starts.unchecked<1>();
  const auto all_sizes = sizes.unchecked<1>();
  const int64_t width = target.itemsize();
  int64_t room = target.size();
  auto* next = static_cast<char*>(target.mutable_data());
  const py::gil_scoped_release released;
  for (py::ssize_t i = 0; i < all_starts.size(); ++i) {
    const int64_t start = all_starts[i];
    const int64_t size = all_sizes[i];
    if (size == 0) continue;
    const auto piece = std::partition_point(pieces.begin(), pieces.end(),
                                            [start](const Piece& one) { return one.end <= start; });
    if (start < 0 || size < 0 || size > room || piece == pieces.end() || size > piece->end - start)
      throw py::index_error("a stretch lies outside its source or the target");
    std::memcpy(next, piece->data + (start - piece->start) * width, size * width);
    next += size * width;
    room -= size;
  }
}

}  // namespace

void bind_gather(py::module_& module) { module.def("gather", &gather); }

}  // namespace labelscan
