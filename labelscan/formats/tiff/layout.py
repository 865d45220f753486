"""How the pixels of a TIFF page are stored, from its tags as tifffile reads them."""

import math
from dataclasses import replace
from operator import index
from typing import Any

import numpy as np

from labelscan.common import UnreadableError
from labelscan.formats.tiff.directory import Tag
from labelscan.formats.tiff.traits import RGB, YCBCR, page_traits, parse_nodata
from labelscan.model import Traits

JPEG_COMPRESSIONS = (6, 7, 33007, 34892)
_REDUCED, _TRANSPARENCY_MASK = 1, 4
_ALPHA = (1, 2)


class PageLayout:
    """A cell is a strip or a tile. It is stored as one segment, or as one for each separate plane."""

    def __init__(self, page: Any) -> None:
        if page.dtype is None or page.dtype.kind not in "biuf" or not isinstance(page.bitspersample, int):
            raise UnreadableError(
                f"samples of format {int(page.sampleformat)} with {page.bitspersample} bits cannot be labels"
            )
        self.page = page
        self.dtype: np.dtype[Any] = np.dtype(np.uint8) if page.dtype.kind == "b" else page.dtype
        self.bits: int = page.bitspersample
        self.compression = int(page.compression)
        self.predictor = int(page.predictor)
        self.samples: int = index(page.samplesperpixel)
        self.planes: int = self.samples if page.planarconfig == 2 else 1
        self.size: tuple[int, int, int] = (page.imagedepth, page.imagelength, page.imagewidth)
        self.tiled: bool = page.is_tiled
        self.cell: tuple[int, int, int] = (
            (page.tiledepth, page.tilelength, page.tilewidth)
            if self.tiled
            else (1, page.rowsperstrip or page.imagelength, page.imagewidth)
        )
        if min(*self.size, *self.cell, self.samples) < 1:
            raise UnreadableError(f"invalid header: the size is {page.imagelength} x {page.imagewidth}")
        self.grid = tuple(-(-whole // part) for whole, part in zip(self.size, self.cell, strict=True))
        self.cells = index(math.prod(self.grid))
        self.row_bytes = (self.cell[2] * self.samples // self.planes * self.bits + 7) // 8
        self.segment_bytes = self.cell[0] * self.cell[1] * self.row_bytes
        self.page_bytes = self.size[0] * self.size[1] * self.row_bytes * self.planes
        self.is_overview = bool(page.subfiletype & _REDUCED)
        self.is_transparency_mask = bool(page.subfiletype & _TRANSPARENCY_MASK)
        self.colours = self._colours()
        self.nodata = parse_nodata(page.tags.valueof(Tag.NODATA), self.dtype)
        self.traits = self._traits()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.size if self.size[0] > 1 else self.size[1:]

    def visible(self, cell: int) -> tuple[int, int, int]:
        """The depth, rows and columns of a cell that lie inside the image."""
        rest, across = divmod(cell, self.grid[2])
        deep, down = divmod(rest, self.grid[1])
        (depth, height, width), (layers, rows, columns) = self.size, self.cell
        return (
            min(layers, depth - deep * layers),
            min(rows, height - down * rows),
            min(columns, width - across * columns),
        )

    def holds(self, value: float) -> bool:
        if self.dtype.kind == "f":
            return not abs(value) > float(np.finfo(self.dtype).max) or math.isinf(value)
        lowest = 0 if self.dtype.kind == "u" else -(1 << self.bits - 1)
        return value % 1 == 0 and lowest <= value < lowest + (1 << self.bits)

    def fill(self, nodata: float | None) -> float:
        """What the segments left out of a sparse file read as."""
        return nodata if nodata is not None and self.holds(nodata) else 0

    def _traits(self) -> Traits:
        page = self.page
        orientation = page.tags.valueof(Tag.ORIENTATION)
        return replace(
            page_traits(self.dtype, page.photometric, orientation, page.colormap, self.nodata),
            bits=self.bits if self.bits < 8 * self.dtype.itemsize else 0,
            lossy=self.compression in JPEG_COMPRESSIONS,
        )

    def _colours(self) -> int:
        """How many samples make one colour; 1 where each sample is a label, as in a raster with bands."""
        page = self.page
        if self.dtype.kind != "u" or self.bits not in (8, 16):
            return 1
        if page.photometric in (RGB, YCBCR) and self.samples in (3, 4):
            return self.samples
        has_alpha = self.samples == 2 and any(sample in _ALPHA for sample in page.extrasamples)
        return 2 if has_alpha else 1
