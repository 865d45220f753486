"""Labels in a CUDA device's memory. Only their distinct values and counts reach the host."""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from labelscan.arrays.dlpack import Exported
from labelscan.arrays.encoding import Bits, ascending_bits
from labelscan.arrays.host import HostLabels
from labelscan.arrays.labels import Labels, Survey
from labelscan.model import Counts, LabelCounter

if TYPE_CHECKING:
    from labelscan import _cuda

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Queue:
    device: int
    stream: int  # A cudaStream_t
    # Makes the device current. Ours would do, but going back creates a context on an unused device 0.
    selected: AbstractContextManager[Any] = field(default_factory=nullcontext)


class DeviceLabels(Labels):
    """Where our kernels cannot run, the array's own library copies it to the host, which then answers."""

    def __init__(self, exported: Exported, queue: Queue, copy_to_host: Callable[[], HostLabels]) -> None:
        self._exported = exported
        self._queue = queue
        self.on_host = cache(copy_to_host)
        self.shape = exported.shape
        self.encoding = exported.encoding

    def survey(self, ignore: tuple[int, ...] = ()) -> Survey:
        found = self._try_kernel(lambda tensor: tensor.survey(ascending_bits(self.encoding, ignore)))
        return Survey.from_native(self.encoding, *found) if found else self.on_host().survey(ignore)

    def count(self) -> tuple[NDArray[Any], NDArray[np.int64]]:
        return self._counted or self.on_host().count()

    def tally(self) -> Counts:
        if not self._counted:
            return replace(self.on_host().tally(), runs=0)
        values, counts = self._counted
        counter = LabelCounter()
        counter.add(values)
        for row in np.flatnonzero(counts > 1).tolist():
            counter.add_repeated(values[row], int(counts[row]) - 1)
        return replace(counter.counts(), runs=0)

    def part(self, axis: int, start: int, stop: int) -> "DeviceLabels":
        whole = self._exported
        address = whole.address + start * whole.strides[axis] * self.encoding.stored.itemsize
        shape = (*whole.shape[:axis], stop - start, *whole.shape[axis + 1 :])
        exported = replace(whole, address=address, shape=shape)
        return DeviceLabels(exported, self._queue, lambda: self.on_host().part(axis, start, stop))

    def remap_into(self, result: "DeviceLabels", sources: Bits, targets: Bits) -> bool:
        """Whether the kernel could do it."""
        return bool(self._try_kernel(lambda tensor: tensor.remap(sources, targets, result._native())))

    @cached_property
    def _counted(self) -> tuple[NDArray[Any], NDArray[np.int64]] | None:
        """None also for more distinct values than the kernel's table holds, as in a soft mask."""
        found = self._try_kernel(lambda tensor: tensor.count())
        if not found:
            return None
        bits, counts = found
        # Several patterns can be one value: both zeros, every nan, and every true.
        values, rows = np.unique(self.encoding.decode(bits), return_inverse=True)
        totals = np.zeros(len(values), np.int64)
        np.add.at(totals, rows, counts)
        values[values == 0] = 0
        return values, totals

    def _try_kernel(self, kernel: Callable[["_cuda.Tensor"], Answer]) -> Answer | None:
        if not self.size:
            return None
        try:
            with self._queue.selected:
                return kernel(self._native())
        except import_module("labelscan._cuda").CudaError as error:
            if self._queue.device not in _warned_of:
                _warned_of.add(self._queue.device)
                message = f"labelscan cannot run on GPU {self._queue.device} ({error})"
                warnings.warn(f"{message}, so it copies labels to the host", RuntimeWarning, stacklevel=1)
            return None

    def _native(self) -> "_cuda.Tensor":
        exported, encoding, queue = self._exported, self.encoding, self._queue
        axes = list(zip(exported.shape, exported.strides, strict=True))
        tensor: _cuda.Tensor = import_module("labelscan._cuda").Tensor(
            exported.address, axes, encoding.code, encoding.stored.itemsize, queue.device, queue.stream
        )
        return tensor


_warned_of: set[int] = set()  # Devices. A training loop would otherwise hear of one at every step.
