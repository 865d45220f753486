"""Values that follow one another in a stream: the body of a volume or a NumPy array."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from labelscan.common import UnreadableError
from labelscan.formats.format import BLOCK_BYTES
from labelscan.formats.io.limits import MAX_PLANE_PIXELS, check_shape
from labelscan.formats.io.streams import Readable
from labelscan.model import Shape

Blocks: TypeAlias = Iterator[NDArray[Any]]
Box: TypeAlias = tuple[slice, ...]

_BOX_BYTES = 1 << 22  # Each read costs a library tens of microseconds.
_MAX_PADDING = 4096  # Bytes after the last value. More means that the header's size is wrong.


def check_label_type(dtype: np.dtype[Any]) -> None:
    if dtype.hasobject:
        raise UnreadableError("it holds pickled Python objects, which are never loaded; save plain numbers")
    if dtype.kind in "US":
        raise UnreadableError("it holds text, such as class names, in place of class numbers")
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        raise UnreadableError(f"it holds {dtype}, but labels are integers, bools or floats of up to 64 bits")


def read_blocks(stream: Readable, dtype: np.dtype[Any], count: int, group: int = 1) -> Blocks:
    """Exactly `count` values. No block splits a `group` of them, such as a pixel or a row."""
    step = max(1, BLOCK_BYTES // (dtype.itemsize * group)) * group
    for start in range(0, count, step):
        size = min(step, count - start) * dtype.itemsize
        data = stream.read(size)
        if len(data) < size:
            found = start + len(data) // dtype.itemsize
            raise UnreadableError(f"truncated: the data ends after {found:,} of {count:,} values")
        yield np.frombuffer(data, dtype)


def interleaved(blocks: Blocks, shape: Shape, axis: int) -> Blocks:
    """Pixels, from values whose colours are on `axis`. All of them are held at once."""
    check_shape(shape, MAX_PLANE_PIXELS)
    values = np.concatenate(list(blocks)).reshape(shape)
    yield np.moveaxis(values, axis, -1).reshape(-1, shape[axis])


def read_padding(stream: Readable) -> bytes:
    """What follows the last value. Reading on to the end is what makes checksums fire."""
    padding = stream.read(_MAX_PADDING + 1)
    if len(padding) > _MAX_PADDING:
        raise UnreadableError("damaged: there is more data than the header has values")
    return padding


def regroup(blocks: Iterable[NDArray[Any]], size: int) -> Blocks:
    """The same items along the first axis, `size` at a time, and then the rest."""
    waiting: list[NDArray[Any]] = []
    held = 0
    for block in blocks:
        waiting.append(block)
        held += len(block)
        if held >= size:
            joined = np.concatenate(waiting, dtype=block.dtype)
            whole = held - held % size
            yield from (joined[start : start + size] for start in range(0, whole, size))
            waiting, held = [joined[whole:]], held - whole
    if held:
        yield np.concatenate(waiting, dtype=waiting[0].dtype)


def split_planes(blocks: Blocks, shape: Shape, colours: int = 1) -> Blocks:
    """The planes of values whose last axis varies fastest. Axes as short as layers are not drawn."""
    sides = list(shape)
    layers = 1
    while len(sides) > 2 and (sides[-1] == 1 or sides[-1] <= 4 < min(sides[-3:-1])):
        layers *= sides.pop()
    plane = (1, 1, *sides)[-2:]
    check_shape((*plane, layers), MAX_PLANE_PIXELS)
    stacked = (*plane, layers, colours) if colours > 1 else (*plane, layers)
    groups = regroup(blocks, prod(plane) * layers)
    yield from (group.reshape(stacked)[:, :, layer] for group in groups for layer in range(layers))


def boxes(shape: Shape, chunks: Shape | None, item_bytes: int, origin: Sequence[int] = ()) -> Iterator[Box]:
    """Covers a shape with boxes of whole chunks, so that none is decompressed twice."""
    sides, starts = list(chunks or (1,) * len(shape)), origin or (0,) * len(shape)
    for axis in reversed(range(len(shape))):
        sides[axis] = min(sides[axis] * max(1, _BOX_BYTES // (prod(sides) * item_bytes)), shape[axis])
    return product(
        *(
            [slice(start + at, start + min(at + side, size)) for at in range(0, size, side)]
            for start, size, side in zip(starts, shape, sides, strict=True)
        )
    )
