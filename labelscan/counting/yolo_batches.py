"""Counts many small YOLO files at once, as columns."""

from itertools import compress

import numpy as np

from labelscan import _cpu
from labelscan.formats.registry import STORAGE
from labelscan.model import Census, Column, Integers, narrowed
from labelscan.storage import Source

_SMALL_BYTES = 1 << 16
_CLASS_BITS = 32
_DECLINED = -2


def count_plain_yolo(sources: list[Source]) -> tuple[Census, list[Source]]:
    """The census of the files that are small and plainly written, and the others."""
    on_disk = iter(STORAGE.read_small([one.path for one in sources if one.data is None], _SMALL_BYTES))
    classes, objects, columns = _cpu.read_plain_yolos(
        [next(on_disk) if one.data is None else one.data for one in sources]
    )
    plain = columns != _DECLINED
    paths = [one.path for one in compress(sources, plain)]
    return _census(paths, classes, objects[plain], columns[plain]), list(compress(sources, ~plain))


def _census(paths: list[str], classes: Integers, objects: Integers, columns: Integers) -> Census:
    from labelscan.formats.annotations import yolo  # Every scan imports this module.

    files, widths = len(paths), Column.of(columns.tolist())
    keys = np.repeat(np.arange(files), objects) << _CLASS_BITS | classes
    entries, counts = np.unique(keys, return_counts=True)
    run_starts = np.diff(keys, prepend=-1) != 0
    return Census.build(
        paths,
        np.searchsorted(entries >> _CLASS_BITS, np.arange(files + 1)),
        kinds=np.zeros(len(entries), np.uint8),
        values=narrowed(entries % 2**_CLASS_BITS),
        counts=narrowed(counts),
        runs=np.bincount(keys[run_starts] >> _CLASS_BITS, minlength=files),
        shapes=Column.of((count,) for count in objects.tolist()),
        traits=Column(list(map(yolo.yolo_traits, widths.table)), widths.ids),
    )
