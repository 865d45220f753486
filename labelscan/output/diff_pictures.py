"""The most changed masks, before and after, with the difference marked."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan.checks.diagnosis.texture import photographs
from labelscan.comparing import Diff
from labelscan.counting.reread import open_sample, planes_of
from labelscan.counting.samples import count_source
from labelscan.model import Census, Sample, Value
from labelscan.output.diffs import describe, most_changed
from labelscan.output.overview import IGNORED, OUT_OF_RANGE, colour_of
from labelscan.output.thumbnails import Thumbnail, as_png

_MOST_PAIRS, _MOST_PLANES, _SIDE = 6, 1024, 256


def changed_masks(diff: Diff) -> Iterator[tuple[str, list[Thumbnail]]]:
    rows = (row for row in most_changed(diff, len(diff.errors) + _MOST_PAIRS) if diff.differences[row, 0] > 0)
    for row in islice(rows, _MOST_PAIRS):
        with suppress(Exception):  # The file has gone or changed. The report stands.
            if pictures := _pictures(diff, row):
                yield describe(diff.file_at(row)).capitalize(), pictures


def _pictures(diff: Diff, row: int) -> list[Thumbnail]:
    paths = [own[row] for own in diff.paths]
    samples = (
        Sample(path, container=side.containers.get(path))
        for path, side in zip(paths, diff.sides, strict=True)
    )
    sources = [open_sample(sample, diff.selection) for sample in samples]
    if photographs(Census.of([count_source(source, diff.selection) for source in sources])).any():
        return []
    planes = zip(*(planes_of(source, diff.selection) for source in sources), strict=False)
    shown = ((_labels(old, diff.mapping), _labels(new, {})) for old, new in islice(planes, _MOST_PLANES))
    old, new = max(shown, key=lambda pair: pair[0].shape == pair[1].shape and (pair[0] != pair[1]).sum())
    step = -(-max(*old.shape, *new.shape) // _SIDE)
    pictures = [
        Thumbnail(path, as_png(_painted(labels[::step, ::step], diff)), caption)
        for path, labels, caption in zip(paths, (old, new), ("before", "after"), strict=True)
    ]
    if old.shape == new.shape:
        changed = old != new
        for axis in (0, 1):  # A square is marked if any of its pixels changed.
            changed = np.logical_or.reduceat(changed, np.arange(0, changed.shape[axis], step), axis)
        marks = np.array([list(bytes.fromhex(colour[1:])) for colour in (IGNORED, OUT_OF_RANGE)], np.uint8)
        pictures.append(Thumbnail(paths[1], as_png(marks[changed.astype(int)]), "the difference, in red"))
    return pictures


def _labels(plane: NDArray[Any], mapping: Any) -> NDArray[np.float64]:
    """A colour becomes a negative number, below any usual label."""
    if plane.ndim == 3:
        bytes_ = (plane[..., :3] >> 8 * (plane.itemsize - 1)).astype(np.int64)
        plane = -(2**32) - (bytes_[..., 0] << 16 | bytes_[..., 1 % bytes_.shape[2]] << 8 | bytes_[..., -1])
    if not mapping:
        return np.nan_to_num(plane.astype(np.float64), nan=0.5)
    values, places = np.unique(plane, return_inverse=True)
    mapped = [mapping.get(_value(value), value) for value in values.tolist()]
    return np.nan_to_num(np.array(mapped, np.float64)[places.reshape(plane.shape)], nan=0.5)


def _value(number: float) -> Value:
    if number <= -(2**32):
        return f"#{int(-number) % 2**24:06x}"
    return int(number) if float(number).is_integer() else number


def _painted(labels: NDArray[np.float64], diff: Diff) -> NDArray[np.uint8]:
    own: dict[Value, str] = {number: colour for colour, number in diff.spec.colours.items()}
    numbers, places = np.unique(labels, return_inverse=True)
    colours = (
        own.get(value) or colour_of(value, False, diff.spec) for value in map(_value, numbers.tolist())
    )
    return np.array([list(bytes.fromhex(one[1:])) for one in colours], np.uint8)[places.reshape(labels.shape)]
