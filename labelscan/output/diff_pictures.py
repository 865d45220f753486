"""The most changed masks, before and after, with the difference marked."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan.checks.diagnosis.texture import photographs
from labelscan.comparing import Diff
from labelscan.counting.reread import open_sample, planes_of
from labelscan.counting.samples import count_source
from labelscan.model import Census, Sample, Value, plain_value
from labelscan.output.diffs import describe, most_changed
from labelscan.output.overview import IGNORED, OUT_OF_RANGE
from labelscan.output.painting import Thumbnail, painted, shrunk, step_for, stored_colour, true_colours

_MOST_PAIRS, _MOST_PLANES = 6, 1024


def changed_masks(diff: Diff) -> Iterator[tuple[str, list[Thumbnail]]]:
    rows = (row for row in most_changed(diff, len(diff.errors) + _MOST_PAIRS) if diff.differences[row, 0] > 0)
    for row in islice(rows, _MOST_PAIRS):
        with suppress(Exception):  # The file has gone or changed. The report stands.
            if pictures := _pictures(diff, row):
                yield describe(diff.file_at(row)).capitalize(), pictures


def _pictures(diff: Diff, row: int) -> list[Thumbnail]:
    paths = [own[row] for own in diff.paths]
    owners = zip(paths, diff.sides, strict=True)
    sources = [
        open_sample(Sample(one, container=side.containers.get(one)), diff.selection) for one, side in owners
    ]
    if photographs(Census.of([count_source(source, diff.selection) for source in sources])).any():
        return []
    planes = zip(*(planes_of(source, diff.selection) for source in sources), strict=False)
    shown = ((_labels(old, diff.mapping), _labels(new, {})) for old, new in islice(planes, _MOST_PLANES))
    old, new = max(shown, key=lambda pair: pair[0].shape == pair[1].shape and (pair[0] != pair[1]).sum())
    step = step_for(old, new)
    paint = partial(painted, colour_for=lambda one: stored_colour(_value(one), diff.spec))
    pictures = [
        Thumbnail.of(path, paint(labels[::step, ::step]), caption)
        for path, labels, caption in zip(paths, (old, new), ("before", "after"), strict=True)
    ]
    if old.shape == new.shape:
        marks = painted(shrunk(old != new, step), lambda changed: OUT_OF_RANGE if changed else IGNORED)
        pictures.append(Thumbnail.of(paths[1], marks, "the difference, in red"))
    return pictures


def _labels(plane: NDArray[Any], mapping: Any) -> NDArray[np.float64]:
    """A colour becomes a negative number, below any usual label."""
    if plane.ndim == 3:
        plane = -(2**32) - true_colours(plane) @ np.array([1 << 16, 1 << 8, 1])
    if not mapping:
        return np.nan_to_num(plane.astype(np.float64), nan=0.5)
    values, places = np.unique(plane, return_inverse=True)
    mapped = [mapping.get(_value(value), value) for value in values.tolist()]
    return np.nan_to_num(np.array(mapped, np.float64)[places.reshape(plane.shape)], nan=0.5)


def _value(number: Any) -> Value:
    return f"#{int(-number) % 2**24:06x}" if number <= -(2**32) else plain_value(number)
