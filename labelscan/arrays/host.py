"""Labels in host memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan import _cpu
from labelscan.arrays.encoding import Encoding, ascending_bits, encoding_of
from labelscan.arrays.labels import Labels, Survey
from labelscan.model import Counts, LabelCounter, numbers_of

_GATHER_ELEMENTS = 1 << 16


class HostLabels(Labels):
    def __init__(self, array: NDArray[Any], encoding: Encoding | None = None) -> None:
        self.encoding = encoding or encoding_of(array.dtype)
        self.array = array.view(np.uint16) if self.encoding.code == "E" else array
        self.shape = array.shape

    def survey(self, ignore: tuple[int, ...] = ()) -> Survey:
        array, encoding = self.array, self.encoding
        ignored = ascending_bits(encoding, ignore)
        if array.size == 0 or (array.flags.forc and array.dtype.isnative):
            return Survey.from_native(encoding, *_cpu.survey(array.ravel("K"), encoding.code, ignored))
        with np.nditer(
            array, ["external_loop", "buffered"], op_dtypes=[encoding.stored], buffersize=_GATHER_ELEMENTS
        ) as stretches:
            parts = [_cpu.survey(np.ascontiguousarray(one), encoding.code, ignored) for one in stretches]
        bounds = np.array([part[2:] for part in parts if part[0]], np.uint64).astype(encoding.unsigned)
        _, _, lowest, highest = _cpu.survey(bounds, encoding.code, ignored)
        kept, fractions = sum(part[0] for part in parts), sum(part[1] for part in parts)
        return Survey.from_native(encoding, kept, fractions, lowest, highest)

    def count(self) -> tuple[NDArray[Any], NDArray[np.int64]]:
        counted = self.tally()
        dtype = np.dtype(np.float32) if self.encoding.code == "E" else self.encoding.stored
        if counted.other:  # More distinct values than the counter keeps, and then sorting is as quick.
            values, counts = np.unique(self.encoding.numbers(self.array), return_counts=True)
            return values.astype(dtype, copy=False), counts
        values = numbers_of(counted.kinds, counted.values) if dtype.kind == "f" else counted.values
        return values.astype(dtype), counted.counts.astype(np.int64, copy=False)

    def tally(self) -> Counts:
        counter = LabelCounter()
        counter.add(self.array, bfloat=self.encoding.code == "E")
        return counter.counts()

    def part(self, axis: int, start: int, stop: int) -> "HostLabels":
        return HostLabels(self.array[(slice(None),) * axis + (slice(start, stop),)], self.encoding)
