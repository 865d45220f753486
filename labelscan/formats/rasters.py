"""A format of masks only says how one is opened. Counting, headers, planes and places follow from that."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from labelscan.formats.format import Reader, Sink
from labelscan.formats.io.flat import Blocks
from labelscan.formats.pixels import add_pixels
from labelscan.formats.tables.row_locations import Block, IsBad, first_places
from labelscan.model import Header, Selection
from labelscan.storage import Source


class Raster(NamedTuple):
    """An open mask. Its blocks and planes are lazy, so a header costs no pixels. A caller reads only one."""

    header: Header
    blocks: Blocks  # All the stored values
    planes: Blocks
    colours: int = 1  # How many values, on the last axis of a block, make one colour


Opener: TypeAlias = Callable[[Source, Selection | None], AbstractContextManager[Raster]]
"""Without a selection, the file is opened as an image, whose size is compared with its mask's."""


def raster_reader(opened: Opener, **abilities: Any) -> Reader:
    """`abilities` are further fields of the Reader, or replace those that are made here."""

    def read(source: Source, selection: Selection, sink: Sink) -> Header:
        with opened(source, selection) as raster:
            for block in raster.blocks:
                add_pixels(sink, block, raster.colours)
            return raster.header

    def read_header(source: Source) -> Header:
        with opened(source, None) as raster:
            return raster.header

    def planes(source: Source, selection: Selection) -> Blocks:
        with opened(source, selection) as raster:
            yield from raster.planes

    def locate(source: Source, selection: Selection, is_bad: IsBad) -> list[str]:
        with opened(source, selection) as raster:
            return first_places("row", _numbered(raster.blocks), is_bad)

    return Reader(read=read, read_header=read_header, planes=planes, locate=locate)._replace(**abilities)


def _numbered(blocks: Blocks) -> Iterator[Block]:
    """From 0, as a vector of labels is indexed."""
    start = 0
    for block in blocks:
        yield np.arange(start, start + block.size), block.ravel()
        start += block.size
