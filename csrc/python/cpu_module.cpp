#include "cpu/simd.h"
#include "python/bindings.h"

PYBIND11_MODULE(_cpu, module) {
  module.attr("CUDA_ABSENCE") = LABELSCAN_CUDA_ABSENCE;
  module.attr("SIMD") = labelscan::use_avx2() ? "avx2" : "portable";
  labelscan::bind_annotations(module);
  labelscan::bind_folders(module);
  labelscan::bind_gather(module);
  labelscan::bind_png(module);
  labelscan::bind_runs(module);
  labelscan::bind_tiff(module);
  labelscan::bind_tally(module);
  labelscan::bind_remap(module);
}
