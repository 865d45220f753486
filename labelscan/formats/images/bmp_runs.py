"""BMP's run-length coding, at 4 and 8 bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan.common import UnreadableError
from labelscan.formats.images.bmp_layout import BmpLayout
from labelscan.formats.io.limits import MAX_WHOLE_PIXELS, check_shape
from labelscan.formats.io.streams import Readable, read_exactly

_END_OF_ROW, _END_OF_IMAGE, _MOVE = 0, 1, 2
_LONGEST_RUN = 255
END_OF_IMAGE = bytes([0, _END_OF_IMAGE])


def decode_runs(stream: Readable, layout: BmpLayout) -> NDArray[np.uint8]:
    """Rows in stored order. Pixels that are moved over are index 0."""
    check_shape((layout.height, layout.width), MAX_WHOLE_PIXELS)
    pixels = np.zeros((layout.height, layout.width), np.uint8)
    x = y = 0
    while True:
        count, code = read_exactly(stream, 2, "the pixels")
        if count:
            packed = bytes([code]) * count
        elif code == _END_OF_IMAGE:
            return pixels
        elif code == _END_OF_ROW:
            x, y = 0, y + 1
            continue
        elif code == _MOVE:
            across, down = read_exactly(stream, 2, "the pixels")
            x, y = x + across, y + down
            continue
        else:
            count, packed = code, read_exactly(stream, (code * layout.depth + 15) // 16 * 2, "the pixels")
        # Some encoders code a row's padding too.
        if y >= layout.height or x + count > layout.row_bytes * 8 // layout.depth:
            raise UnreadableError("damaged: a run leaves the image")
        if layout.depth == 4:
            packed = bytes(half for byte in packed for half in divmod(byte, 16))
        place = pixels[y, x : x + count]
        place[:] = np.frombuffer(packed, np.uint8, len(place))
        x += count


def encode_row(row: NDArray[Any], depth: int) -> bytes:
    starts = np.flatnonzero(np.r_[True, row[1:] != row[:-1]] | (np.arange(len(row)) % _LONGEST_RUN == 0))
    codes = row[starts] * (0x11 if depth == 4 else 1)
    runs = np.column_stack([np.diff(starts, append=len(row)), codes])
    return runs.astype(np.uint8).tobytes() + bytes([0, _END_OF_ROW])
