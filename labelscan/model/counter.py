"""The native counter, for NumPy arrays of any layout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan import _cpu
from labelscan.model.values import Counts, Other, decode_value

_GATHER_ELEMENTS = 1 << 16


class LabelCounter:
    """Sums blocks of labels. Releases the GIL; one thread may use it at a time."""

    def __init__(self) -> None:
        self._tally = _cpu.Tally()

    def add(self, labels: NDArray[Any], *, bfloat: bool = False) -> None:
        """Counts each element: bool, integers, or floats up to 64 bits, in either byte order."""
        if labels.dtype.kind not in "biuf" or labels.itemsize > 8:
            raise TypeError(f"labels must be integers, bools or floats of up to 64 bits, not {labels.dtype}")
        if labels.flags.c_contiguous or labels.flags.f_contiguous:
            self._tally.add(labels.ravel("K"), bfloat=bfloat)
            return
        with np.nditer(labels, ["external_loop", "buffered"], buffersize=_GATHER_ELEMENTS) as stretches:
            for stretch in stretches:
                self._tally.add(np.ascontiguousarray(stretch), bfloat=bfloat)

    def add_colours(self, pixels: NDArray[Any]) -> None:
        """Counts uint8 or uint16 pixels whose last axis is grey and alpha, RGB or RGBA."""
        self._tally.add(np.ascontiguousarray(pixels), channels=pixels.shape[-1])

    def add_repeated(self, pixel: NDArray[Any], count: int) -> None:
        """Counts one value, or one colour's channels, `count` times."""
        self._tally.add_repeated(np.ascontiguousarray(pixel), count)

    def merge(self, other: "LabelCounter") -> None:
        self._tally.merge(other._tally)

    def counts(self) -> Counts:
        kinds, values, counts, other, runs = self._tally.counts()
        return Counts(kinds, values, counts, other_of(*other), runs)


def other_of(count: int, wholes: int, lowest: tuple[int, int], highest: tuple[int, int]) -> Other | None:
    """From its native form, where a value is a kind and bits."""
    return Other(count, wholes, decode_value(*lowest), decode_value(*highest)) if count else None
