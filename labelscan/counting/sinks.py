"""Where a format's blocks go."""

import threading
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan.counting.pool import Pool
from labelscan.formats.format import Piece, Sink
from labelscan.model import LabelCounter, Spec


class CountingSink(Sink):
    """Counts one sample."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self.counter = LabelCounter()

    def add(self, labels: NDArray[Any]) -> None:
        self._pool.raise_if_stopped()
        self.counter.add(labels)

    def add_colours(self, pixels: NDArray[Any]) -> None:
        self._pool.raise_if_stopped()
        self.counter.add_colours(pixels)

    def add_repeated(self, pixel: NDArray[Any], count: int) -> None:
        self.counter.add_repeated(pixel, count)

    def spread(self, read_piece: Callable[[Piece, Sink], None], pieces: Iterable[Piece]) -> None:
        lock = threading.Lock()

        # A counter for each piece keeps the run count the same however the pieces are shared out.
        def count_piece(piece: Piece) -> None:
            sink = CountingSink(self._pool)
            read_piece(piece, sink)
            with lock:
                self.counter.merge(sink.counter)

        self._pool.map(count_piece, pieces)


class RangeSink(Sink):
    """Counts only the numbers that are in range, for a file with more distinct values than a census keeps."""

    def __init__(self, pool: Pool, spec: Spec) -> None:
        self._pool = pool
        self._spec = spec
        self.in_range = 0

    def add(self, labels: NDArray[Any]) -> None:
        self.add_repeated(labels, 1)

    def add_colours(self, pixels: NDArray[Any]) -> None:
        """Colours, and the 16 bits of equal channels, never have too many whole values."""

    def add_repeated(self, pixel: NDArray[Any], count: int) -> None:
        self._pool.raise_if_stopped()
        self.in_range += count * int(np.count_nonzero(~self._spec.rejects(pixel)))
