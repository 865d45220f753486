"""Counts cannot show a swap of two classes of equal size, so an audit fingerprints the files with such."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan.counting.reread import read_again
from labelscan.formats.format import Sink
from labelscan.model import Census, Flags, Sample, Selection

_ROWS_PER_STEP = 1 << 14
_COUNT_BITS = 48


def with_equal_counts(census: Census) -> Flags:
    found = np.zeros(len(census), bool)
    for start in range(0, len(census), _ROWS_PER_STEP):
        offsets = census.offsets[start : start + _ROWS_PER_STEP + 1]
        rows = np.repeat(np.arange(len(offsets) - 1) << _COUNT_BITS, np.diff(offsets))
        keys = np.sort(rows + census.counts[offsets[0] : offsets[-1]].astype(np.int64) % 2**_COUNT_BITS)
        found[start + (keys[1:][keys[1:] == keys[:-1]] >> _COUNT_BITS)] = True
    return found


def fingerprints_of_tables(selection: Selection, samples: Sequence[Sample]) -> list[int]:
    return [_fingerprint(sample, selection) for sample in samples]


def _fingerprint(sample: Sample, selection: Selection) -> int:
    """Of its labels in their order. 0 where it cannot be read again."""
    sink = _HashingSink()
    with suppress(Exception):  # It has changed since it was counted.
        read_again(sample, selection, sink)
        return int.from_bytes(sink.hash.digest()[:8], signed=True) | 1
    return 0


class _HashingSink(Sink):
    def __init__(self) -> None:
        self.hash = hashlib.sha256()

    def add(self, labels: NDArray[Any]) -> None:
        self.hash.update(labels.astype("<f8").tobytes())

    def add_colours(self, pixels: NDArray[Any]) -> None:
        self.add(pixels)

    def add_repeated(self, pixel: NDArray[Any], count: int) -> None:
        self.add(np.append(pixel, count))
