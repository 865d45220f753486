"""The lanes of all GPUs, lent to one thread at a time."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from labelscan.counting import gpu
from labelscan.formats.png.batches import Decoder


class Lanes:
    """Opens in the background, one GPU after another. `on_open` is told of each GPU's lanes."""

    def __init__(self, on_open: Callable[[int], None]) -> None:
        self.absence = ""  # Why no lane opened
        self._on_open = on_open
        self._changed = threading.Condition()
        self._idle: list[Decoder] = []
        self._opening = True
        self._opened = self._closed = False
        self._opener = threading.Thread(target=self._open, name="labelscan-cuda", daemon=True)
        self._opener.start()

    @property
    def usable(self) -> bool:
        return self._opened and not self._closed

    @property
    def has_idle(self) -> bool:
        return bool(self._idle)

    def wait_until_usable(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._opened or not self._opening)
        return self.usable

    @contextmanager
    def borrow(self) -> Iterator[Decoder | None]:
        """Waits for a lane; None once closed. A CUDA error ends the block and closes all lanes."""
        with self._changed:
            self._changed.wait_for(lambda: self._idle or self._closed)
            lane = self._idle.pop() if self._idle else None
        try:
            yield lane
        except gpu.error_type() as error:
            if self._shut():
                warnings.warn(
                    f"the GPU failed ({error}); the CPU counts the rest", RuntimeWarning, stacklevel=1
                )
        finally:
            with self._changed:
                if lane and not self._closed:
                    self._idle.append(lane)
                    self._changed.notify()

    def close(self) -> None:
        self._shut()
        self._opener.join()  # A process must not exit while CUDA is starting.

    def _shut(self) -> bool:
        """Whether this call was the one that closed the lanes."""
        with self._changed:
            was_open, self._closed = not self._closed, True
            self._idle.clear()
            self._changed.notify_all()
        return was_open

    def _open(self) -> None:
        try:
            gpus = gpu.find_gpus()
            self.absence = gpus.absence
            for device, name in enumerate(gpus.names):
                try:
                    self._add(gpu.open_lanes(device, lambda: self._closed))
                except gpu.error_type() as error:
                    self.absence = f"{name}: {error}"
        finally:
            with self._changed:
                self._opening = False
                self._changed.notify_all()

    def _add(self, lanes: list[Decoder]) -> None:
        with self._changed:
            if self._closed:
                return
            self._idle += lanes
            self._opened = True
            self._changed.notify_all()
        self._on_open(len(lanes))
