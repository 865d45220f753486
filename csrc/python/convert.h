// Conversions between Python and C++ that both modules need.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <string>
#include <string_view>
#include <vector>

#include "cpu/tally.h"

namespace labelscan {

namespace py = pybind11;

// File names are bytes that need not be valid text; these follow os.fsencode and os.fsdecode.
inline std::string encode_path(py::handle path) {
  PyObject* encoded = nullptr;
  if (PyUnicode_FSConverter(path.ptr(), static_cast<void*>(&encoded)) == 0) throw py::error_already_set();
  return py::reinterpret_steal<py::bytes>(encoded);
}

inline py::str decode_path(const std::string& path) {
  PyObject* decoded = PyUnicode_DecodeFSDefaultAndSize(path.data(), static_cast<Py_ssize_t>(path.size()));
  if (decoded == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(decoded);
}

inline std::vector<std::string> encode_paths(const py::list& paths) {
  std::vector<std::string> encoded;
  encoded.reserve(paths.size());
  for (const py::handle path : paths) encoded.push_back(encode_path(path));
  return encoded;
}

// The list of bytes must outlive the result.
inline std::vector<std::string_view> view_contents(const py::list& contents) {
  std::vector<std::string_view> views;
  views.reserve(contents.size());
  for (const py::handle content : contents) views.emplace_back(content.cast<py::bytes>());
  return views;
}

inline py::tuple to_tuple(const Other& other) {
  const auto pair = [](Value value) {
    return py::make_tuple(static_cast<int>(value.kind), static_cast<int64_t>(value.bits));
  };
  return py::make_tuple(other.count, other.wholes, pair(other.lowest), pair(other.highest));
}

// An array of field(item) for each item.
template <class Number, class Item, class Field>
py::array_t<Number> column(const std::vector<Item>& items, Field field) {
  py::array_t<Number> array(static_cast<py::ssize_t>(items.size()));
  Number* next = array.mutable_data();
  for (const Item& item : items) *next++ = static_cast<Number>(field(item));
  return array;
}

}  // namespace labelscan
