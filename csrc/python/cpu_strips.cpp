#include "cpu/inflate_strips.h"
#include "decode/plain_ops.h"
#include "python/bindings.h"
#include "python/convert.h"

namespace labelscan {
namespace {

py::object inflate_or_decline(const py::list& strips, size_t size) {
  const std::vector<std::string_view> streams = view_contents(strips);
  const auto total = static_cast<py::ssize_t>(size * streams.size());
  py::array_t<uint8_t> inflated(total + decode::kSlackBytes);
  uint8_t* out = inflated.mutable_data();
  bool answered = false;
  {
    const py::gil_scoped_release released;
    answered = inflate_strips(streams, size, out);
  }
  if (!answered) return py::none();
  return inflated[py::slice(0, total, 1)];
}

}  // namespace

void bind_strips(py::module_& module) { module.def("inflate_strips", &inflate_or_decline); }

}  // namespace labelscan
