"""What the formats with colours or palettes share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan.formats.format import Change, Sink

GREY_RAMP = bytes(level for level in range(256) for _ in range(3))


def add_pixels(sink: Sink, block: NDArray[Any], channels: int) -> None:
    if channels == 1:
        sink.add(block)
    else:
        sink.add_colours(block.reshape(-1, channels))


def change_pixels(change: Change, block: NDArray[Any], channels: int) -> NDArray[Any]:
    """Several channels are on the last axis. Equal ones stay so, with their alpha; colours become indices."""
    if channels == 1:
        return change.apply(block)
    if change.takes_colours:
        return change.apply_colours(block)
    changed = block.copy()
    changed[..., : 1 if channels == 2 else 3] = change.apply(block[..., 0])[..., None]
    return changed


def reordered(table: bytes, entry_bytes: int, change: Change) -> bytes:
    """A palette, or a table that goes with one, in which each new index has the entry of its old one."""
    new = bytearray(table)
    for index, old in change.palette_order.items():
        if max(index, old) < len(table) // entry_bytes:
            new[index * entry_bytes : (index + 1) * entry_bytes] = table[old * entry_bytes :][:entry_bytes]
    return bytes(new)


def shown_palette(palette: bytes) -> bytes:
    """Nothing for the ramp that stands in for greyscale, since every loader reads that as the indices."""
    return b"" if GREY_RAMP.startswith(palette) else palette


def unpack_bits(rows: NDArray[np.uint8], bits: int, width: int) -> NDArray[np.uint8]:
    """Rows of 1, 2, 4 or 8 bits a value, the first in the high bits."""
    if bits == 1:
        return np.unpackbits(rows, axis=1, count=width)
    if bits < 8:
        fields = [rows >> shift & (1 << bits) - 1 for shift in range(8 - bits, -1, -bits)]
        rows = np.stack(fields, axis=-1).reshape(len(rows), -1)
    return rows[:, :width]


def pack_bits(values: NDArray[Any], bits: int) -> NDArray[np.uint8]:
    """Rows of unsigned values, `bits` each, filled up to whole bytes."""
    if bits in (8, 16):
        return np.ascontiguousarray(values, f">u{bits // 8}").reshape(len(values), -1).view(np.uint8)
    if bits == 1:
        return np.packbits(values, axis=1)
    if bits in (2, 4):  # Whole fields at a time, which is much quicker than bit by bit
        per_byte = 8 // bits
        rows = np.zeros((len(values), -(-values.shape[1] // per_byte)), np.uint8)
        for place in range(per_byte):
            fields = values[:, place::per_byte].astype(np.uint8, copy=False)
            rows[:, : fields.shape[1]] |= fields << (8 - bits * (place + 1))
        return rows
    shifts = np.arange(bits - 1, -1, -1, dtype=np.uint8)
    return np.packbits((values[..., None] >> shifts & 1).reshape(len(values), -1), axis=1)


def exif_orientation(exif: bytes | None) -> int:
    if not exif:
        return 1
    from PIL import ExifTags, Image

    tags = Image.Exif()
    try:
        tags.load(exif)
        orientation = tags.get(ExifTags.Base.Orientation)
    except Exception:  # Loaders pass over broken EXIF too.
        return 1
    return orientation if isinstance(orientation, int) and 1 <= orientation <= 8 else 1
