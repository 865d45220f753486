"""The lanes of all GPUs, lent to one thread at a time."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from labelscan.common import UsageError
from labelscan.counting import gpu
from labelscan.counting.gpu import Decoder


class Lanes:
    """Opens in the background, one GPU after another. `on_open` is told of each GPU's lanes.

    A GPU that fails is dropped with a warning. If they are `required`, losing the last is a UsageError.
    """

    def __init__(self, required: bool, on_open: Callable[[int], None]) -> None:
        self.batch_files = 0
        self._required = required
        self._on_open = on_open
        self._changed = threading.Condition()
        self._idle: list[tuple[str, Decoder]] = []  # Each with the name of its GPU
        self._working: set[str] = set()
        self._absence = ""
        self._faults: list[str] = []
        self._opening = True
        self._closed = False
        self._opener = threading.Thread(target=self._open, name="labelscan-cuda", daemon=True)
        self._opener.start()

    @property
    def has_idle(self) -> bool:
        return bool(self._idle)

    def require_one(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._working or not self._opening)
            if not self._working:
                raise UsageError(f"--device cuda needs a GPU, but {'; '.join(self._faults) or self._absence}")

    @contextmanager
    def borrow(self) -> Iterator[Decoder | None]:
        """Waits for a lane; None if no GPU works. A GpuError ends the block and drops that GPU."""
        with self._changed:
            self._changed.wait_for(lambda: self._idle or not self._working)
            name, lane = self._idle.pop() if self._idle else ("", None)
        try:
            yield lane
        except gpu.GpuError as error:
            self._drop({name}, f"{name} failed: {error}")
        finally:
            with self._changed:
                if lane and name in self._working:
                    self._idle.append((name, lane))
                    self._changed.notify_all()
        if self._required:
            self.require_one()

    def close(self) -> None:
        self._closed = True
        self._opener.join()  # A process must not exit while CUDA is starting.
        if self._faults and (self._working or not self._required):
            others = "the other GPUs" if self._working else "the CPU"
            message = f"{'; '.join(self._faults)}. The files went to {others}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
        self._drop(set(self._working))

    def _drop(self, names: set[str], *faults: str) -> None:
        with self._changed:
            if names & self._working:
                self._faults += faults
            self._working -= names
            # `before` keeps the lanes until the lock is released, as freeing one waits for its GPU.
            before, self._idle = self._idle, [one for one in self._idle if one[0] not in names]
            self._changed.notify_all()
        before.clear()

    def _open(self) -> None:
        try:
            gpus = gpu.allowed_gpus(self._required)
            self._absence, self.batch_files = gpus.absence, gpus.batch_files
            self._faults += [gpus.absence] if gpus.failed else []
            for device, model in gpus.names.items():
                self._open_one(device, f"GPU {device} ({model})")
        finally:
            with self._changed:
                self._opening = False
                self._changed.notify_all()

    def _open_one(self, device: int, name: str) -> None:
        from labelscan.counting.gpu_proof import open_proven_lanes

        try:
            lanes = open_proven_lanes(device, lambda: self._closed)
        except gpu.GpuError as error:
            self._faults.append(f"{name} failed: {error}")
            return
        if lanes:
            with self._changed:
                self._idle += [(name, lane) for lane in lanes]
                self._working.add(name)
                self._changed.notify_all()
            self._on_open(len(lanes))
