"""Labels in a CUDA device's memory. Only their distinct values and counts reach the host."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from labelscan.arrays.dlpack import Exported
from labelscan.arrays.encoding import Bits, ascending_bits
from labelscan.arrays.labels import Labels, Survey
from labelscan.model.counter import Counter
from labelscan.model.values import Counts

if TYPE_CHECKING:
    from labelscan import _cuda


@dataclass(frozen=True)
class Queue:
    device: int
    stream: int  # A cudaStream_t
    # Makes the device current. Ours would do, but going back creates a context on an unused device 0.
    selected: AbstractContextManager[Any] = field(default_factory=nullcontext)


class DeviceLabels(Labels):
    def __init__(self, exported: Exported, queue: Queue) -> None:
        self._exported = exported
        self._queue = queue
        self.shape = exported.shape
        self.encoding = exported.encoding

    def survey(self, ignore: tuple[int, ...] = ()) -> Survey:
        if not self.size:
            return Survey(kept=False, whole=True, lowest=0, highest=0)
        with self._queue.selected:
            found = self._native().survey(ascending_bits(self.encoding, ignore))
        return Survey.from_native(self.encoding, *found)

    def count(self) -> tuple[NDArray[Any], NDArray[np.int64]]:
        bits, counts = np.empty(0, np.uint64), np.empty(0, np.int64)
        if self.size:
            with self._queue.selected:
                bits, counts = self._native().count()
        # Several patterns can be one value: both zeros, every nan, and every true.
        values, rows = np.unique(self.encoding.decode(bits), return_inverse=True)
        totals = np.zeros(len(values), np.int64)
        np.add.at(totals, rows, counts)
        values[values == 0] = 0
        return values, totals

    def tally(self) -> Counts:
        values, counts = self.count()
        counter = Counter()
        counter.add(values)
        for row in np.flatnonzero(counts > 1).tolist():
            counter.add_repeated(values[row], int(counts[row]) - 1)
        return replace(counter.counts(), runs=0)

    def part(self, axis: int, start: int, stop: int) -> "DeviceLabels":
        whole = self._exported
        address = whole.address + start * whole.strides[axis] * self.encoding.stored.itemsize
        shape = (*whole.shape[:axis], stop - start, *whole.shape[axis + 1 :])
        return DeviceLabels(replace(whole, address=address, shape=shape), self._queue)

    def remap_into(self, result: "DeviceLabels", sources: Bits, targets: Bits) -> None:
        if self.size:
            with self._queue.selected:
                self._native().remap(sources, targets, result._native())

    def _native(self) -> "_cuda.Tensor":
        exported, encoding, queue = self._exported, self.encoding, self._queue
        axes = list(zip(exported.shape, exported.strides, strict=True))
        tensor: _cuda.Tensor = import_module("labelscan._cuda").Tensor(
            exported.address, axes, encoding.code, encoding.stored.itemsize, queue.device, queue.stream
        )
        return tensor
