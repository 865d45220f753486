// Surveys and remaps elements that lie side by side in host memory, a run at a time.
#pragma once

#include <cstddef>

#include "tensor/element.h"
#include "tensor/survey.h"

namespace labelscan {

tensor::Survey survey_elements(const void* data, size_t count, const tensor::Encoding& encoding,
                               const tensor::Ignored& ignored);

// `result` is aligned, and does not overlap `data`.
void remap_elements(const void* data, size_t count, const tensor::Encoding& encoding,
                    const tensor::Pairs& pairs, void* result);

}  // namespace labelscan
