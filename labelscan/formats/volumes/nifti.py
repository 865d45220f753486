"""NIfTI-1 and NIfTI-2, plain or gzipped."""

import zlib
from collections.abc import Iterator
from functools import partial
from math import prod
from typing import BinaryIO

import numpy as np

from labelscan.common import UsageError
from labelscan.formats.format import Change, Format, Reader, Sink
from labelscan.formats.images.pixels import add_pixels, change_pixels, index_dtype
from labelscan.formats.io.flat import Blocks, interleaved, read_blocks, read_padding, split_planes
from labelscan.formats.io.limits import check_shape
from labelscan.formats.io.streams import GZIP_MAGIC, Codec, compressed, decompressed
from labelscan.formats.volumes.detached import volume_obstacle
from labelscan.formats.volumes.nifti_header import STARTS, TYPE_CODES, NiftiHeader
from labelscan.model import Header, Selection
from labelscan.storage import Source

FORMAT = Format(name="nifti", title="NIfTI", family="volume", suffixes=(".nii", ".nii.gz"), any_name=3)


class _Volume:
    def __init__(self, file: BinaryIO) -> None:
        self.codec: Codec = "gzip" if file.read(2) == GZIP_MAGIC else "raw"
        file.seek(0)
        self.stream = decompressed(file, self.codec)
        self.header = NiftiHeader.read(self.stream)

    def blocks(self) -> Blocks:
        """Values as loaders give them, after the slope and intercept."""
        header = self.header
        channels, scaling = header.channels, header.scaling
        check_shape(header.shape)
        if header.has_colour_planes:
            yield from interleaved(
                read_blocks(self.stream, header.dtype, prod(header.shape)), header.shape[::-1], 0
            )
            return
        for block in read_blocks(self.stream, header.dtype, prod(header.shape) * channels, channels):
            if scaling:
                with np.errstate(over="ignore", invalid="ignore"):
                    scaled = block.astype(np.float64) * scaling[0] + scaling[1]
                yield scaled
            else:
                yield block if channels == 1 else block.reshape(-1, channels)


def recognises(path: str, head: bytes) -> bool:
    if not head.startswith(GZIP_MAGIC):
        return head[:4] in STARTS
    try:
        start = zlib.decompressobj(31).decompress(head, 4)
    except zlib.error:
        start = b""
    # Reading a damaged one will name the damage.
    return start in STARTS or (len(start) < 4 and path.lower().endswith(FORMAT.suffixes))


def read(source: Source, selection: Selection, sink: Sink) -> Header:
    with source.open() as file:
        volume = _Volume(file)
        header = volume.header.describe()
        for block in volume.blocks():
            add_pixels(sink, block, header.traits.channels)
        read_padding(volume.stream)
        return header


def read_header(source: Source) -> Header:
    with source.open() as file:
        return _Volume(file).header.describe()


def planes(source: Source, selection: Selection) -> Blocks:
    with source.open() as file:
        volume = _Volume(file)
        yield from split_planes(
            volume.blocks(), (volume.header.describe().shape or ())[::-1], volume.header.channels
        )


def rewrite(source: Source, selection: Selection, change: Change, target: BinaryIO) -> None:
    with source.open() as file:
        volume = _Volume(file)
        target.writelines(compressed(_changed_content(volume, change), volume.codec))


def _changed_content(volume: _Volume, change: Change) -> Iterator[bytes]:
    header = volume.header
    dtype, channels, scaled = header.dtype, header.channels, header.scaling is not None
    if channels > 1 and change.takes_colours:
        indices = index_dtype(change)
        dtype = np.dtype(header.order + indices.char)
        yield header.prefix_with(type=(TYPE_CODES[indices], 8 * dtype.itemsize), scaling=(1, 0))
    else:
        yield header.prefix_with(scaling=(1, 0)) if scaled else header.prefix
    for block in volume.blocks():
        changed = change_pixels(change, block, channels)
        with np.errstate(invalid="ignore"):
            stored = changed.astype(dtype, copy=False)
        if scaled and not np.array_equal(stored, changed, equal_nan=True):
            raise UsageError(f"without its slope and intercept, the new labels do not fit {dtype.name}")
        yield stored.tobytes()
    yield read_padding(volume.stream)


READER = Reader(
    obstacle=partial(volume_obstacle, ".nii"),
    read=read,
    recognises=recognises,
    read_header=read_header,
    planes=planes,
    rewrite=rewrite,
)
