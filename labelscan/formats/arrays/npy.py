"""NumPy's .npy. Only the header goes through NumPy's own reader, so nothing is ever unpickled."""

import io
from dataclasses import dataclass, replace
from math import prod
from typing import IO, Any, BinaryIO

import numpy as np

from labelscan.common import UnreadableError
from labelscan.formats.arrays.selection import array_header, bad_rows, is_vector
from labelscan.formats.format import Change, Format, Reader, Sink, refusing
from labelscan.formats.io.flat import Blocks, check_label_type, read_blocks, split_planes
from labelscan.formats.io.limits import check_bytes, check_shape
from labelscan.formats.io.streams import Readable, read_exactly
from labelscan.formats.tables.row_locations import IsBad
from labelscan.model import Header, Selection, Shape
from labelscan.storage import Source

FORMAT = Format(
    name="npy", title=".npy files", family="array", suffixes=(".npy",), signature=b"\x93NUMPY", any_name=3
)


_MAGIC = b"\x93NUMPY"
_MAX_HEADER_BYTES = 10_000  # NumPy's own limit


@dataclass(frozen=True)
class Layout:
    shape: Shape
    dtype: np.dtype[Any]
    fortran: bool
    prefix: bytes  # Everything before the values

    def blocks(self, stream: Readable) -> Blocks:
        check_label_type(self.dtype)
        check_shape(self.shape)
        yield from read_blocks(stream, self.dtype, prod(self.shape))
        if rest := stream.read(len(_MAGIC)):
            raise UnreadableError(
                "several arrays were saved into it, of which loaders read the first; save each as a file"
                if rest == _MAGIC
                else "damaged: there is more data than the header has values"
            )

    def planes(self, stream: Readable) -> Blocks:
        planes = split_planes(self.blocks(stream), self.shape[::-1] if self.fortran else self.shape)
        return map(np.transpose, planes) if self.fortran and self._is_picture else planes

    @property
    def _is_picture(self) -> bool:
        """A picture with a few layers has the same planes in either order. A volume's follow its storage."""
        return len(self.shape) < 3 or all(side <= 4 < min(self.shape[:2]) for side in self.shape[2:])

    def header(self, format: str, key: str | None = None) -> Header:
        header = array_header(format, self.shape, self.dtype, key)
        details = (("fastest_first", 1),) if self.fortran and not self._is_picture else ()
        return Header(header.shape, replace(header.traits, details=details))

    def locate(self, stream: Readable, is_bad: IsBad) -> list[str]:
        return bad_rows(self.blocks(stream), is_bad) if is_vector(self.shape) else []

    def rewrite(self, stream: Readable, change: Change, target: IO[bytes]) -> None:
        target.write(self.prefix)
        for block in self.blocks(stream):
            target.write(change.apply(block).tobytes())


def read_layout(stream: Readable) -> Layout:
    """Leaves the stream at the first value."""
    start = read_exactly(stream, len(_MAGIC) + 2, "the header")
    major = start[-2]
    if not start.startswith(_MAGIC) or major not in (1, 2, 3):
        raise UnreadableError("damaged: not the header of a NumPy array")
    length = read_exactly(stream, 2 if major == 1 else 4, "the header")
    size = int.from_bytes(length, "little")
    check_bytes(size, "the header", _MAX_HEADER_BYTES)
    text = length + read_exactly(stream, size, "the header")
    parse = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    with refusing("damaged: its header does not describe an array"):
        shape, fortran, dtype = parse(io.BytesIO(text))
    return Layout(shape, dtype, fortran, start + text)


def read(source: Source, selection: Selection, sink: Sink) -> Header:
    with source.open() as file:
        layout = read_layout(file)
        for block in layout.blocks(file):
            sink.add(block)
        return layout.header("npy")


def read_header(source: Source) -> Header:
    with source.open() as file:
        layout = read_layout(file)
        return layout.header("npy")


def planes(source: Source, selection: Selection) -> Blocks:
    with source.open() as file:
        yield from read_layout(file).planes(file)


def locate(source: Source, selection: Selection, is_bad: IsBad) -> list[str]:
    with source.open() as file:
        return read_layout(file).locate(file, is_bad)


def rewrite(source: Source, selection: Selection, change: Change, target: BinaryIO) -> None:
    with source.open() as file:
        read_layout(file).rewrite(file, change, target)


READER = Reader(read=read, read_header=read_header, planes=planes, locate=locate, rewrite=rewrite)
