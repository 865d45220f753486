"""Element types, and numbers as the raw bits that the native code compares."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from labelscan.model import Number

Bits: TypeAlias = NDArray[np.uint64]


@dataclass(frozen=True)
class Encoding:
    """Mirrors csrc/tensor/element.h."""

    name: str
    code: str  # NumPy's "b", "i", "u" or "f", or "E" for bfloat16
    stored: np.dtype[Any]  # In the host's byte order. NumPy lacks bfloat16, so that is held as uint16.

    @property
    def is_float(self) -> bool:
        return self.code in "fE"

    @property
    def is_integer(self) -> bool:
        return self.code in "iu"

    @property
    def unsigned(self) -> str:
        return f"u{self.stored.itemsize}"

    def numbers(self, stored: NDArray[Any]) -> NDArray[Any]:
        """The values that stored elements stand for. bfloat16 widens to float32."""
        if self.code == "E":
            return (stored.astype(np.uint32) << 16).view(np.float32)
        return stored.view(np.uint8) != 0 if self.code == "b" else stored

    def decode(self, bits: Bits) -> NDArray[Any]:
        return self.numbers(bits.astype(self.unsigned).view(self.stored))

    def encode(self, value: Number) -> int | None:
        """The canonical bits of a value, or None if this type cannot hold it exactly."""
        width = 8 * self.stored.itemsize
        if self.is_float:
            return 2 ** (width - 1) - 1 if value != value else self._encode_float(value)
        if isinstance(value, float) and not value.is_integer():
            return None
        lowest = -(2 ** (width - 1)) if self.code == "i" else 0
        end = 2 if self.code == "b" else lowest + 2**width
        return int(value) % (1 << width) if lowest <= value < end else None

    def _encode_float(self, value: Number) -> int | None:
        wide = np.dtype(np.float32) if self.code == "E" else self.stored
        if float(np.finfo(wide).max) < abs(value) < math.inf:
            return None
        bits = int(np.array(float(value or 0), wide).view(f"u{wide.itemsize}"))
        bits >>= 8 * (wide.itemsize - self.stored.itemsize)
        return bits if self.decode(np.array([bits], np.uint64)).item() == value else None


BFLOAT16 = Encoding("bfloat16", "E", np.dtype(np.uint16))


@cache
def encoding_of(dtype: np.dtype[Any]) -> Encoding:
    if dtype.name == "bfloat16":  # From ml_dtypes, as JAX uses it
        return BFLOAT16
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        raise TypeError(f"labels must be integers, bools or floats of up to 64 bits, not {dtype}")
    return Encoding(dtype.name, dtype.kind, dtype.newbyteorder("="))


@lru_cache(maxsize=64)
def ascending_bits(encoding: Encoding, values: tuple[Number, ...]) -> Bits:
    """Leaves out the values that no element of this type can equal."""
    return np.array(sorted({bits for bits in map(encoding.encode, values) if bits is not None}), np.uint64)
