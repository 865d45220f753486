// The structs of the DLPack exchange format, as far as a reader of its capsules needs them.
#pragma once

#include <cstdint>

namespace labelscan::tensor {

// DLTensor with DLDevice and DLDataType written out. A DLManagedTensor starts with it.
struct DlTensor {
  void* data;
  int32_t device_type;
  int32_t device_id;
  int32_t ndim;
  uint8_t type_code;
  uint8_t type_bits;
  uint16_t type_lanes;
  const int64_t* shape;
  const int64_t* strides;  // In elements. Null means row-major without gaps.
  uint64_t byte_offset;
};

// DLManagedTensorVersioned. Another major version may lay out everything after the version differently.
struct DlVersioned {
  uint32_t major;
  uint32_t minor;
  void* manager;
  void* deleter;
  uint64_t flags;
  DlTensor tensor;
};

static_assert(sizeof(DlTensor) == 48 && sizeof(DlVersioned) == 80);

}  // namespace labelscan::tensor
