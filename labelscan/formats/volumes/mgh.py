"""FreeSurfer's `.mgh`, and `.mgz`, which is the same in gzip."""

import struct
from math import prod
from typing import BinaryIO

import numpy as np

from labelscan.common import UnreadableError
from labelscan.formats.format import Format, Reader, Sink
from labelscan.formats.io.flat import Blocks, read_blocks, split_planes
from labelscan.formats.io.limits import MAX_HEADER_BYTES, check_bytes, check_shape
from labelscan.formats.io.streams import GZIP_MAGIC, decompressed, read_exactly
from labelscan.model import Header, Selection, Traits
from labelscan.storage import Source

FORMAT = Format(
    name="mgh",
    title="FreeSurfer volumes",
    family="volume",
    suffixes=(".mgz", ".mgh", ".mgh.gz"),
    signature=rb"\x1f\x8b|\x00...\x00",
    sure_names=r"seg|parc|label|ribbon",
)


_HEADER = struct.Struct(">7ih15f194x")
_TYPES = {0: "u1", 1: ">i4", 3: ">f4", 4: ">i2", 10: ">u2"}


class _Volume:
    def __init__(self, file: BinaryIO) -> None:
        is_packed = file.read(2) == GZIP_MAGIC
        file.seek(0)
        self._stream = decompressed(file, "gzip" if is_packed else "raw")
        fields = _HEADER.unpack(read_exactly(self._stream, _HEADER.size, "the header"))
        version, *sides, code, _, is_placed = fields[:8]
        if version & 0xFF != 1 or code not in _TYPES:  # The upper bytes of the version say what it shows.
            raise UnreadableError(f"invalid header: version {version} and type {code}")
        self.shape, self._dtype = tuple(sides if sides[3] != 1 else sides[:3]), np.dtype(_TYPES[code])
        check_shape(self.shape)
        spacing, *directions, centre = np.reshape(fields[8:], (5, 3))
        with np.errstate(all="ignore"):
            axes = np.transpose(directions) * spacing
            affine = np.column_stack([axes, centre - axes @ sides[:3] / 2])
        placed = tuple(affine.ravel().tolist()) if is_placed and np.isfinite(affine).all() else None
        self.header = Header(self.shape, Traits("mgh", self._dtype.name, "voxel", affine=placed))

    def blocks(self) -> Blocks:
        yield from read_blocks(self._stream, self._dtype, prod(self.shape))
        # Tags and a colour table follow. Reading on to the end makes the checksum fire.
        check_bytes(len(self._stream.read(MAX_HEADER_BYTES + 1)), "what follows the voxels", MAX_HEADER_BYTES)


def read(source: Source, selection: Selection, sink: Sink) -> Header:
    with source.open() as file:
        for block in (volume := _Volume(file)).blocks():
            sink.add(block)
        return volume.header


def read_header(source: Source) -> Header:
    with source.open() as file:
        return _Volume(file).header


def planes(source: Source, selection: Selection) -> Blocks:
    with source.open() as file:
        volume = _Volume(file)
        yield from split_planes(volume.blocks(), volume.shape[::-1])


READER = Reader(read=read, read_header=read_header, planes=planes)
