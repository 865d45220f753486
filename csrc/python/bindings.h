// The parts of the modules _cpu and _cuda. labelscan/_cpu.pyi and _cuda.pyi describe them.
#pragma once

#include <pybind11/pybind11.h>

namespace labelscan {

void bind_annotations(pybind11::module_& module);
void bind_folders(pybind11::module_& module);
void bind_gather(pybind11::module_& module);
void bind_png(pybind11::module_& module);
void bind_runs(pybind11::module_& module);
void bind_tiff(pybind11::module_& module);
void bind_tally(pybind11::module_& module);
void bind_remap(pybind11::module_& module);

void bind_cuda_png(pybind11::module_& module);
void bind_cuda_tensors(pybind11::module_& module);

}  // namespace labelscan
