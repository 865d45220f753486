"""How large a file may claim to be. docs/formats.md states these."""

from math import prod

from labelscan.common import UnreadableError
from labelscan.model import Shape

MAX_VALUES = 1 << 36  # In one file
MAX_WHOLE_PIXELS = 1 << 28  # For formats that can only be decoded all at once
MAX_PIECE_BYTES = 1 << 29  # A tile, strip or chunk that cannot be streamed, once decoded
MAX_PAGES = 1 << 17
MAX_SEGMENTS = 1 << 25  # Strips and tiles in one TIFF
MAX_ROW_BYTES = 1 << 25
MAX_HEADER_BYTES = 1 << 26
MAX_PLANE_PIXELS = 1 << 26  # For positions, a plane is held whole.
MAX_PNG_PLANE_BYTES = 1 << 30  # Higher, since the native reader of runs takes most PNGs of any size.


def check_shape(shape: Shape, most: int = MAX_VALUES) -> None:
    size = " x ".join(f"{side:,}" for side in shape)
    if any(side < 0 for side in shape):
        raise UnreadableError(f"invalid header: the size is {size}")
    if 0 in shape:
        raise UnreadableError(f"no labels: the size is {size}")
    if prod(shape) > most:
        raise UnreadableError(f"too large: the header claims {size} values, and the limit is {most:,}")


def check_bytes(size: int, what: str, most: int = MAX_PIECE_BYTES) -> None:
    if size > most:
        raise UnreadableError(f"too large: {what} takes {size:,} bytes, and the limit is {most:,}")


def check_count(count: int, what: str, most: int) -> None:
    if count > most:
        raise UnreadableError(f"too large: it has more {what} than the limit of {most:,}")
