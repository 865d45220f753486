"""Another library's memory, borrowed through DLPack. np.from_dlpack takes neither bfloat16 nor a GPU's."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan import _cpu
from labelscan.arrays.encoding import BFLOAT16, Encoding, encoding_of
from labelscan.model import Shape

HOST_DEVICES = (1, 3)  # kDLCPU and kDLCUDAHost, which is pinned memory
CUDA_DEVICES = (2, 13)  # kDLCUDA and kDLCUDAManaged

_WIDTHS = (8, 16, 32, 64)
_TYPES = {  # By DLDataType's code, bits and lanes
    **{(0, bits, 1): encoding_of(np.dtype(f"int{bits}")) for bits in _WIDTHS},
    **{(1, bits, 1): encoding_of(np.dtype(f"uint{bits}")) for bits in _WIDTHS},
    **{(2, bits, 1): encoding_of(np.dtype(f"float{bits}")) for bits in _WIDTHS[1:]},
    (4, 16, 1): BFLOAT16,
    (6, 8, 1): encoding_of(np.dtype(bool)),
}


@dataclass(frozen=True)
class Exported:
    capsule: object  # Keeps the memory alive.
    address: int
    encoding: Encoding
    shape: Shape
    strides: tuple[int, ...]  # In elements

    @staticmethod
    def of(capsule: object, type_name: object) -> "Exported":
        address, element, shape, strides = _cpu.read_dlpack(capsule)
        if element not in _TYPES:
            raise TypeError(f"labels must be integers, bools or floats of 16 to 64 bits, not {type_name}")
        if strides is None:
            strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        encoding = _TYPES[element]
        # CuPy divides a negative byte stride as an unsigned number, which loses its top bits.
        half = 2**63 // encoding.stored.itemsize
        signed = tuple((stride + half) % (2 * half) - half for stride in strides)
        return Exported(capsule, address, encoding, tuple(shape), signed)

    def as_array(self) -> NDArray[Any]:
        """A view of the stored elements, which must be in host memory."""
        return np.empty(self.shape, self.encoding.stored) if 0 in self.shape else np.asarray(self)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        stored = self.encoding.stored
        return {
            "version": 3,
            "data": (self.address, False),
            "typestr": stored.str,
            "shape": self.shape,
            "strides": tuple(stride * stored.itemsize for stride in self.strides),
        }
