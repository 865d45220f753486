"""HDF5, through h5py: one dataset of the file holds the labels."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from typing import Any, BinaryIO

import numpy as np

from labelscan.common import UnreadableError, UsageError
from labelscan.formats.arrays.hdf5_chunks import check_chunks, filter_codes
from labelscan.formats.arrays.selection import (
    Arrays,
    array_header,
    bad_rows,
    choose_image,
    choose_labels,
    is_vector,
)
from labelscan.formats.format import HEAD_BYTES, Change, Format, Reader, Sink, refusing
from labelscan.formats.io.flat import Blocks, Box, boxes, check_label_type, split_planes
from labelscan.formats.io.limits import check_bytes, check_shape
from labelscan.formats.tables.row_locations import IsBad
from labelscan.model import Header, Selection, Shape
from labelscan.storage import Source

FORMAT = Format(
    name="hdf5",
    title="HDF5",
    family="array",
    suffixes=(".h5", ".hdf5"),
    any_name=3,
    extra="hdf5",
)


_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def recognises(path: str, head: bytes) -> bool:
    """A user's block may come first, of 512 bytes or a power of two above that."""
    if head.startswith(_SIGNATURE) or head.startswith(_SIGNATURE, 512):
        return True
    return path.lower().endswith(FORMAT.suffixes) and len(head) == HEAD_BYTES and bool(_h5py().is_hdf5(path))


def read(source: Source, selection: Selection, sink: Sink) -> Header:
    with source.open() as file, _open_labels(file, source, selection) as (key, dataset):
        check_chunks(dataset)
        unwritten = dataset.size
        for box in _written_boxes(dataset):
            block = np.asarray(dataset[box])
            sink.add(block)
            unwritten -= block.size
        if unwritten:
            sink.add_repeated(np.array([dataset.fillvalue], dataset.dtype), unwritten)
        return array_header("hdf5", dataset.shape, dataset.dtype, key)


def read_header(source: Source) -> Header:
    with source.open() as file, _open(file) as root:
        arrays = _arrays(root)
        key = choose_image(arrays)
        return array_header("hdf5", *arrays[key], key)


def planes(source: Source, selection: Selection) -> Blocks:
    with source.open() as file, _open_labels(file, source, selection) as (_, dataset):
        yield from split_planes(_in_order(dataset), dataset.shape)


def locate(source: Source, selection: Selection, is_bad: IsBad) -> list[str]:
    with source.open() as file, _open_labels(file, source, selection) as (_, dataset):
        return bad_rows(_in_order(dataset), is_bad) if is_vector(dataset.shape) else []


def rewrite(source: Source, selection: Selection, change: Change, target: BinaryIO) -> None:
    with source.open() as file:
        shutil.copyfileobj(file, target)
    with _open_labels(target, source, selection, "r+") as (_, dataset):
        for box in _boxes(dataset, dataset.chunks):
            old = np.asarray(dataset[box])
            new = change.apply(old.reshape(-1)).reshape(old.shape)
            if not np.array_equal(old, new):
                dataset[box] = new


def _h5py() -> Any:
    try:
        import h5py
    except ImportError:
        raise UsageError("reading HDF5 needs h5py: pip install 'labelscan[hdf5]'") from None
    return h5py


@contextmanager
def _open(file: BinaryIO, mode: str = "r") -> Iterator[Any]:
    with refusing("truncated or damaged"), _h5py().File(file, mode) as root:
        yield root


@contextmanager
def _open_labels(
    file: BinaryIO, source: Source, selection: Selection, mode: str = "r"
) -> Iterator[tuple[str, Any]]:
    with _open(file, mode) as root:
        key = choose_labels(source.path, _arrays(root), selection.key)
        is_link = isinstance(root.get(key, getlink=True), _h5py().ExternalLink)
        # HDF5 fills in for a missing file without a word.
        if is_link or (dataset := root[key]).is_virtual or dataset.external:
            raise UnreadableError(f"the values of {key} are in other files; scan those")
        check_label_type(dataset.dtype)
        check_shape((0,) if dataset.shape is None else dataset.shape)
        check_bytes(prod(dataset.chunks or ()) * dataset.dtype.itemsize, "one chunk")
        _check_filters(dataset)
        yield key, dataset


def _check_filters(dataset: Any) -> None:
    for code in filter_codes(dataset):
        if not _h5py().h5z.filter_avail(code):
            raise UnreadableError(f"it needs HDF5's filter plugin {code}; set HDF5_PLUGIN_PATH to its folder")


def _arrays(root: Any) -> Arrays:
    """By path, under each name that it has in this file. A link to another file is only named."""
    h5py = _h5py()
    arrays: dict[str, tuple[Shape, np.dtype[Any]]] = {}

    def note(name: str, link: Any) -> None:
        if isinstance(link, h5py.ExternalLink):
            arrays[name] = (0,), np.dtype(np.float64)
        # A hard link that does not open is damage, and `get` would pass over it.
        elif isinstance(
            item := root[name] if isinstance(link, h5py.HardLink) else root.get(name), h5py.Dataset
        ):
            arrays[name] = item.shape or (), item.dtype

    root.visititems_links(note)
    return arrays


def _in_order(dataset: Any) -> Blocks:
    return (np.ravel(dataset[box]) for box in _boxes(dataset, None))


def _boxes(dataset: Any, chunks: Shape | None) -> Iterator[Box]:
    return boxes(dataset.shape, chunks, dataset.dtype.itemsize)


def _written_boxes(dataset: Any) -> Iterator[Box]:
    """A nearly empty dataset can declare a vast size, and is read only where it has chunks."""
    if not dataset.id.get_storage_size():
        return iter(())
    if dataset.chunks and dataset.id.get_num_chunks() * prod(dataset.chunks) < dataset.size // 16:
        corners: list[Shape] = []
        dataset.id.chunk_iter(lambda chunk: corners.append(chunk.chunk_offset))
        return (box for at in corners for box in boxes(dataset.chunks, dataset.chunks, 1, at))
    return _boxes(dataset, dataset.chunks)


READER = Reader(
    recognises=recognises, read=read, read_header=read_header, planes=planes, locate=locate, rewrite=rewrite
)
