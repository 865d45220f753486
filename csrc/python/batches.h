// Batches of files between Python and any native decoder.
#pragma once

#include "cpu/batch.h"
#include "python/convert.h"

namespace labelscan {

// The list must outlive the result.
inline BatchInputs to_inputs(const py::list& items, std::string_view signature) {
  if (items.empty() || !py::isinstance<py::bytes>(items[0])) return {encode_paths(items), signature};
  return BatchInputs(view_contents(items));
}

template <class Encoding, class Describe>
py::dict to_columns(const Batch<Encoding>& batch, Describe describe) {
  py::list shapes(batch.shapes.size());
  for (const auto& [shape, number] : batch.shapes) shapes[number] = py::make_tuple(shape.first, shape.second);
  py::list encodings(batch.encodings.size());
  for (const auto& [one, number] : batch.encodings) encodings[number] = describe(one);
  py::dict others;
  for (const auto& [answer, other] : batch.others) others[py::int_(answer)] = to_tuple(other);
  py::dict columns;
  columns["tried"] = batch.tried;
  columns["shapes"] = shapes;
  columns["encodings"] = encodings;
  columns["others"] = others;
  columns["answered"] = column<int64_t>(batch.answers, [](const auto& one) { return one.input; });
  columns["shape_ids"] = column<int32_t>(batch.answers, [](const auto& one) { return one.shape; });
  columns["encoding_ids"] = column<int32_t>(batch.answers, [](const auto& one) { return one.encoding; });
  columns["ends"] = column<int64_t>(batch.answers, [](const auto& one) { return one.entries_end; });
  columns["runs"] = column<int64_t>(batch.answers, [](const auto& one) { return one.runs; });
  columns["kinds"] = column<uint8_t>(batch.entries, [](const Counted& one) { return one.value.kind; });
  columns["values"] = column<int64_t>(batch.entries, [](const Counted& one) { return one.value.bits; });
  columns["counts"] = column<int64_t>(batch.entries, [](const Counted& one) { return one.count; });
  return columns;
}

// Runs count(inputs) without the GIL. describe(encoding) gives the tuple from which Python makes traits.
template <class Count, class Describe>
py::dict count_batch(const py::list& items, std::string_view signature, Count count, Describe describe) {
  BatchInputs inputs = to_inputs(items, signature);
  const auto batch = [&] {
    const py::gil_scoped_release released;
    return count(inputs);
  }();
  return to_columns(batch, describe);
}

}  // namespace labelscan
