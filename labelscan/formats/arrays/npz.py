"""NumPy's .npz: a zip of .npy files, one of which holds the labels."""

import copy
import shutil
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, BinaryIO

from labelscan.common import UnreadableError, UsageError, printable
from labelscan.formats.arrays.npy import Layout, read_layout
from labelscan.formats.arrays.selection import Arrays, array_header, choose_image, choose_labels
from labelscan.formats.format import BLOCK_BYTES, Change, Format, Reader, Sink, refusing
from labelscan.formats.io.flat import Blocks
from labelscan.formats.tables.row_locations import IsBad
from labelscan.model import Header, Selection
from labelscan.storage import Source

if TYPE_CHECKING:
    from zipfile import ZipFile

FORMAT = Format(
    name="npz", title=".npz files", family="array", suffixes=(".npz",), signature=b"PK\3\4.{26}", any_name=3
)


_SUFFIX = ".npy"
_CENSUS_MEMBER = "labelscan_census.npy"
_NAME_OFFSET = 30


def recognises(path: str, head: bytes) -> bool:
    """Whether the first member is an array."""
    (length,) = struct.unpack_from("<H", head, 26)
    return head[_NAME_OFFSET : _NAME_OFFSET + length].endswith(_SUFFIX.encode())


def read(source: Source, selection: Selection, sink: Sink) -> Header:
    with _open_labels(source, selection) as (key, layout, member):
        for block in layout.blocks(member):
            sink.add(block)
        return layout.header("npz", key)


def read_header(source: Source) -> Header:
    with _open_archive(source) as archive:
        arrays = _arrays(archive)
        key = choose_image(arrays)
        return array_header("npz", *arrays[key], key)


def planes(source: Source, selection: Selection) -> Blocks:
    with _open_labels(source, selection) as (_, layout, member):
        yield from layout.planes(member)


def locate(source: Source, selection: Selection, is_bad: IsBad) -> list[str]:
    with _open_labels(source, selection) as (_, layout, member):
        return layout.locate(member, is_bad)


def rewrite(source: Source, selection: Selection, change: Change, target: BinaryIO) -> None:
    from zipfile import ZipFile

    with _open_archive(source) as archive, ZipFile(target, "w") as rewritten:
        key = choose_labels(source.path, _arrays(archive), selection.key)
        rewritten.comment = archive.comment
        for entry in archive.infolist():
            with archive.open(entry) as old, rewritten.open(copy.copy(entry), "w") as new:
                if entry.filename == key + _SUFFIX:
                    read_layout(old).rewrite(old, change, new)
                else:
                    shutil.copyfileobj(old, new, BLOCK_BYTES)


def lost(old: Source, new: Source, selection: Selection) -> str | None:
    with _open_archive(old) as before, _open_archive(new) as after:
        labels = choose_labels(old.path, _arrays(before), selection.key) + _SUFFIX
        kept = {(one.filename, one.file_size, one.CRC) for one in after.infolist()}
        others = (one for one in before.infolist() if one.filename != labels)
        return next(
            (one.filename for one in others if (one.filename, one.file_size, one.CRC) not in kept), None
        )


@contextmanager
def _open_archive(source: Source) -> Iterator["ZipFile"]:
    from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

    with source.open() as file:
        with refusing("truncated or damaged: the list of arrays at its end is missing"):
            archive = ZipFile(file)
        with archive, refusing("damaged: an array cannot be unpacked, or fails its CRC"):
            # zipfile would expand any other kind without bound.
            if any(one.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for one in archive.infolist()):
                raise UnreadableError("it is compressed in a way that NumPy does not write; save it again")
            yield archive


@contextmanager
def _open_labels(source: Source, selection: Selection) -> Iterator[tuple[str, Layout, IO[bytes]]]:
    with _open_archive(source) as archive:
        if _CENSUS_MEMBER in archive.namelist():
            raise UsageError(
                f"{printable(source.path)} is a saved census, not labels; "
                "keep it outside the dataset or in its .labelscan folder"
            )
        key = choose_labels(source.path, _arrays(archive), selection.key)
        with archive.open(key + _SUFFIX) as member:
            yield key, read_layout(member), member


def _arrays(archive: "ZipFile") -> Arrays:
    arrays = {}
    for name in archive.namelist():
        if name.endswith(_SUFFIX):
            with archive.open(name) as member:
                layout = read_layout(member)
            arrays[name.removesuffix(_SUFFIX)] = layout.shape, layout.dtype
    return arrays


READER = Reader(
    lost=lost,
    read=read,
    recognises=recognises,
    read_header=read_header,
    planes=planes,
    locate=locate,
    rewrite=rewrite,
)
