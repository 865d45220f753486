"""What a few of a series' files hold, by their values and the lengths of their runs."""

import zlib
from collections import Counter
from collections.abc import Callable
from enum import Enum, auto
from heapq import nsmallest
from typing import TypeAlias

import numpy as np

from labelscan.model import Census, Kind, Sample, prefix_of

Peek: TypeAlias = Callable[[list[str]], Census | None]
"""Counts a few files. None where they hold no single array of numbers."""

_DRAWN = 5
_MANY_VALUES = 24  # Photographs have 100 to 256 greys, and few masks show this many classes at once.
_BUSY = 0.25  # Runs for each pixel outside the background. Masks of many objects have far fewer.
_FLAT_VALUES, _FLAT_SHARE = 4, 0.5


class Look(Enum):
    BINARY = auto()
    CLASSES = auto()
    COLOURS = auto()
    VECTORS = auto()  # Labels without positions
    SOFT = auto()  # Flat areas among many values: a JPEG mask, a map of strengths, or a scan on black
    PHOTOGRAPHS = auto()
    NO_LABELS = auto()
    UNKNOWN = auto()  # Its files are damaged, or cannot be read here.

    @property
    def is_crisp(self) -> bool:
        return self in (Look.BINARY, Look.CLASSES, Look.COLOURS, Look.VECTORS)


def look_at(paths: list[str], root: str, count: Peek) -> Look:
    """Draws a few files by a hash of their keys, so that shards and later nights draw the same."""
    start = len(prefix_of(root))
    drawn = nsmallest(_DRAWN, paths, key=lambda path: zlib.crc32(path[start:].encode(errors="replace")))
    if (census := count(sorted(drawn))) is None:
        return Look.NO_LABELS
    samples = [census[row] for row in np.flatnonzero(census.sizes > 0).tolist()]
    looks = Counter(map(_look_of, samples))
    smooth = looks[Look.PHOTOGRAPHS] + looks[Look.SOFT]
    # A blank JPEG, or a tile without data, says nothing.
    if smooth and 2 * smooth > sum(len(one.counts.values) > 1 for one in samples):
        return Look.PHOTOGRAPHS if looks[Look.PHOTOGRAPHS] >= looks[Look.SOFT] else Look.SOFT
    return next(
        (look for look in (Look.VECTORS, Look.COLOURS, Look.CLASSES, Look.BINARY) if looks[look]),
        Look.UNKNOWN,
    )


def _look_of(sample: Sample) -> Look:
    counts, other = np.sort(sample.counts.counts.astype(np.int64))[::-1], sample.counts.other
    size = counts.sum() + (other.count if other else 0)
    if sum(side > 1 for side in sample.header.shape or (2, 2)) < 2:
        return Look.VECTORS
    is_noisy = sample.header.traits.lossy or sample.counts.runs > _BUSY * (size - counts[0])
    if len(counts) >= _MANY_VALUES and is_noisy:
        return Look.SOFT if counts[:_FLAT_VALUES].sum() >= _FLAT_SHARE * size else Look.PHOTOGRAPHS
    if (sample.counts.kinds >= Kind.RGB).any():
        return Look.COLOURS
    return Look.BINARY if len(counts) <= 2 else Look.CLASSES
