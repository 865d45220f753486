"""MATLAB's `.mat`: version 5 through SciPy, and 7.3 through h5py. A field of a struct is `struct/field`.

The arrays of one name in a cell array, such as each annotator's mask in the Berkeley set, are read together.
"""

import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any, BinaryIO

import h5py
import numpy as np
from scipy.io import loadmat

from labelscan.common import UnreadableError
from labelscan.formats.arrays.hdf5_chunks import check_chunks
from labelscan.formats.arrays.selection import array_header, choose_image, choose_labels
from labelscan.formats.format import Format, Reader, Sink, refusing
from labelscan.formats.io.flat import Blocks, check_label_type, split_planes
from labelscan.formats.io.limits import MAX_PAGES, MAX_WHOLE_PIXELS, check_bytes, check_count, check_shape
from labelscan.model import Header, Selection, Shape
from labelscan.storage import Source

FORMAT = Format(
    name="matlab",
    title="MATLAB files",
    family="array",
    suffixes=(".mat",),
    signature=rb".{124}(?:\x00[\x01\x02]IM|[\x01\x02]\x00MI)",
    often_other_data=True,
    extra="matlab",
)


_MOST_DEPTH = 32
_COMPRESSED = 15


def read(source: Source, selection: Selection, sink: Sink) -> Header:
    with _open(source, selection) as (header, arrays):
        for array in arrays:
            sink.add(_values(array))
        return header


def read_header(source: Source) -> Header:
    with _open(source, None) as (header, _):
        return header


def planes(source: Source, selection: Selection) -> Blocks:
    with _open(source, selection) as (_, arrays):
        for values in map(_values, arrays):
            yield from split_planes(iter([values.ravel()]), values.shape)


@contextmanager
def _open(source: Source, selection: Selection | None) -> Iterator[tuple[Header, list[Any]]]:
    """Without a selection, the file is an image."""
    with source.open() as file, refusing("truncated or damaged"), ExitStack() as stack:
        if (mark := file.read(128)[124:]) in (b"\0\2IM", b"\2\0MI"):
            root = stack.enter_context(h5py.File(file))
        else:
            _check_size(file, "<2I" if mark.endswith(b"IM") else ">2I")
            root = loadmat(file, chars_as_strings=True)
        found = defaultdict(list)
        for name, array in islice(_arrays(root, root, "", 0), MAX_PAGES + 1):
            found[name].append(array)
        check_count(sum(map(len, found.values())), "arrays", MAX_PAGES)
        described = {name: (_shape(own[0]), own[0].dtype) for name, own in found.items()}
        grids = {name: one for name, one in described.items() if np.prod(one[0]) > 1}
        if selection is None:
            key = choose_image(described)
        else:
            key = choose_labels(
                source.path, described if selection.key else grids or described, selection.key
            )
        (shape, dtype), layers = described[key], len(found[key])
        yield array_header("matlab", (*shape, layers) if layers > 1 else shape, dtype, key), found[key]


def _check_size(file: BinaryIO, tag: str) -> None:
    """SciPy holds the whole file. A compressed variable tells its size in its first bytes."""
    total = 0
    while len(start := file.read(8)) == 8:
        kind, size = struct.unpack(tag, start)
        end = file.tell() + size
        if kind == _COMPRESSED:
            size = struct.unpack(tag, zlib.decompressobj().decompress(file.read(min(size, 1024)), 8))[1]
        check_bytes(total := total + size, "its content")
        file.seek(end)


def _arrays(root: Any, item: Any, name: str, depth: int) -> Iterator[tuple[str, Any]]:
    check_count(depth, "levels of structs and cells", _MOST_DEPTH)
    parts: Any = ()
    if isinstance(item, dict | h5py.Group):
        is_sparse = isinstance(item, h5py.Group) and "MATLAB_sparse" in item.attrs
        parts = ((f"{name}/{key}", item[key]) for key in item if key[0] not in "#_" and not is_sparse)
    elif isinstance(item, h5py.Reference):
        parts = [(name, root[item])]
    elif isinstance(item, np.ndarray | h5py.Dataset) and item.size:
        attributes = getattr(item, "attrs", {})
        if item.dtype.names and item.dtype.hasobject:
            parts = ((f"{name}/{key}", item[key]) for key in item.dtype.names)
        elif item.dtype.hasobject:
            check_count(item.size, "cells", MAX_PAGES)
            parts = ((name, cell) for cell in item[...].flat)
        elif item.dtype.kind != "U" and attributes.get("MATLAB_class") != b"char":
            yield from [(name[1:], item)] * ("MATLAB_empty" not in attributes)
    for part_name, part in parts:
        yield from _arrays(root, part, part_name, depth + 1)


def _shape(array: Any) -> Shape:
    """MATLAB has no array of one axis, and HDF5 lists its axes backwards."""
    shape: Shape = array.shape[::-1] if isinstance(array, h5py.Dataset) else array.shape
    return (max(shape),) if len(shape) == 2 and 1 in shape else shape


def _values(array: Any) -> Any:
    check_label_type(array.dtype)
    check_shape(array.shape, MAX_WHOLE_PIXELS)
    if not isinstance(array, h5py.Dataset):
        return array
    if array.is_virtual or array.external:
        raise UnreadableError("its values are in other files")
    check_chunks(array)
    return array[...].T


READER = Reader(read=read, read_header=read_header, planes=planes)
