// Batches of PNGs between Python and any decoder.
#pragma once

#include "cpu/png_batch.h"
#include "python/convert.h"

namespace labelscan {

// The list must outlive the result.
inline PngInputs to_inputs(const py::list& items) {
  if (items.empty() || !py::isinstance<py::bytes>(items[0])) return PngInputs(encode_paths(items));
  return PngInputs(view_contents(items));
}

inline py::dict to_columns(const PngBatch& batch) {
  py::list shapes(batch.shapes.size());
  for (const auto& [shape, number] : batch.shapes) shapes[number] = py::make_tuple(shape.first, shape.second);
  py::list encodings(batch.encodings.size());
  for (const auto& [one, number] : batch.encodings) {
    encodings[number] = py::make_tuple(one.depth, one.colour_type, py::bytes(one.palette), one.transparent,
                                       py::bytes(one.exif));
  }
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

// Runs count(inputs) without the GIL.
template <class Count>
py::dict count_batch(const py::list& items, Count count) {
  PngInputs inputs = to_inputs(items);
  PngBatch batch;
  {
    const py::gil_scoped_release released;
    batch = count(inputs);
  }
  return to_columns(batch);
}

}  // namespace labelscan
