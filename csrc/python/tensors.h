// Conversions that the array functions of both modules need.
#pragma once

#include "python/convert.h"
#include "tensor/survey.h"

namespace labelscan {

using BitsArray = py::array_t<uint64_t, py::array::c_style>;

inline tensor::Ignored to_ignored(const BitsArray& values) {
  return {values.data(), static_cast<size_t>(values.size())};
}

inline tensor::Pairs to_pairs(const BitsArray& sources, const BitsArray& targets) {
  if (sources.size() != targets.size()) throw py::value_error("each source needs one target");
  return {sources.data(), targets.data(), static_cast<size_t>(sources.size())};
}

inline py::tuple survey_tuple(const tensor::Survey& survey, const tensor::Encoding& encoding) {
  return py::make_tuple(survey.kept, survey.fractions, encoding.bits_of_rank(~survey.lowest_inverted),
                        encoding.bits_of_rank(survey.highest));
}

}  // namespace labelscan
