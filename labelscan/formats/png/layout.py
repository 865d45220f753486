"""What a PNG's header chunks say about its pixels."""

import struct
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan.common import UnreadableError
from labelscan.formats.io.limits import MAX_VALUES
from labelscan.formats.pixels import exif_orientation, unpack_bits
from labelscan.model import Traits

MAX_WIDTH = 1 << 22

PALETTE = 3
CHANNELS = {0: 1, 2: 3, PALETTE: 1, 4: 2, 6: 4}  # By colour type
_DEPTHS = {0: (1, 2, 4, 8, 16), 2: (8, 16), PALETTE: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}
_ADAM7 = ((0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1))


@dataclass(frozen=True)
class PngLayout:
    width: int
    height: int
    depth: int
    colour_type: int
    interlaced: bool

    @staticmethod
    def parse(ihdr: bytes) -> "PngLayout":
        width, height, depth, colour_type, compression, filtering, interlace = struct.unpack(">IIBBBBB", ihdr)
        if depth not in _DEPTHS.get(colour_type, ()):
            raise UnreadableError(f"invalid header: no PNG has colour type {colour_type} at {depth} bits")
        if compression or filtering or interlace > 1:
            raise UnreadableError("invalid header: unknown compression, filter or interlace method")
        if not width or not height:
            raise UnreadableError(f"invalid header: the size is {width} x {height}")
        if width > MAX_WIDTH or width * height > MAX_VALUES:
            raise UnreadableError(
                f"too large: the header claims {width:,} x {height:,} pixels, "
                f"and the limits are {MAX_WIDTH:,} in a row and {MAX_VALUES:,} in all"
            )
        return PngLayout(width, height, depth, colour_type, bool(interlace))

    @property
    def channels(self) -> int:
        return CHANNELS[self.colour_type]

    @property
    def pixel_bytes(self) -> int:
        """How far back the filters find the left neighbour."""
        return max(1, self.channels * self.depth // 8)

    def row_bytes(self, width: int) -> int:
        return (width * self.channels * self.depth + 7) // 8

    def passes(self) -> list[tuple[range, range]]:
        """The rows and columns of each stored sub-image."""
        steps = _ADAM7 if self.interlaced else ((0, 0, 1, 1),)
        grids = [(range(y, self.height, down), range(x, self.width, across)) for y, x, down, across in steps]
        return [(rows, columns) for rows, columns in grids if rows and columns]

    def unpack(self, rows: NDArray[np.uint8], width: int) -> NDArray[Any]:
        """Unfiltered rows as stored values, with a last axis only for several channels."""
        if self.depth < 8:
            return unpack_bits(rows, self.depth, width)
        values = rows.view(">u2") if self.depth == 16 else rows
        return values if self.channels == 1 else values.reshape(len(rows), width, self.channels)


@lru_cache(maxsize=256)
def png_traits(depth: int, colour_type: int, palette: bytes, transparent: bool, exif: bytes) -> Traits:
    return Traits(
        format="png",
        dtype="uint16" if depth == 16 else "uint8",
        bits=depth if depth < 8 else 0,
        channels=CHANNELS[colour_type],
        palette=palette if colour_type == PALETTE else b"",
        transparent=transparent,
        orientation=exif_orientation(exif),
    )
