"""Counts many small YOLO files at once, as columns."""

from itertools import chain

import numpy as np

from labelscan.formats.annotations import yolo
from labelscan.formats.registry import STORAGE
from labelscan.model import Census, Column, narrowed
from labelscan.storage import Source

_SMALL_BYTES = 1 << 16
_CLASS_BITS = 32


def count_plain_yolo(sources: list[Source]) -> tuple[Census, list[Source]]:
    """The census of the files that are small and plainly written, and the others."""
    paths, found, rest = [], [], []
    on_disk = iter(STORAGE.read_small([one.path for one in sources if one.data is None], _SMALL_BYTES))
    for source in sources:
        data = next(on_disk) if source.data is None else source.data
        if data is None or len(data) > _SMALL_BYTES or (classes := yolo.plain_classes(data)) is None:
            rest.append(source)
        else:
            paths.append(source.path)
            found.append(classes)
    return _census(paths, found), rest


def _census(paths: list[str], found: list[list[bytes]]) -> Census:
    files = len(paths)
    objects = list(map(len, found))
    classes = np.fromiter(map(int, chain.from_iterable(found)), np.int64)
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
        shapes=Column.of((count,) for count in objects),
        traits=Column.filled(yolo.yolo_traits(), files),
    )
