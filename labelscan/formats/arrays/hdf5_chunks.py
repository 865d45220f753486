"""Checks that each chunk of an HDF5 dataset unpacks to its size.

The HDF5 library does not: it drops a surplus, inflates a bomb to the end, and reads past a short chunk.
"""

import io
from math import prod
from typing import Any

import numpy as np

from labelscan.common import UnreadableError
from labelscan.formats.format import refusing
from labelscan.formats.io.streams import Decompressed

_DEFLATE, _SHUFFLE, _FLETCHER, _SZIP, _NBIT, _SCALE_OFFSET, _LZF = 1, 2, 3, 4, 5, 6, 32000
_SCALE_OFFSET_HEADER = 21
_FLETCHER_BYTES = 4


def filters_of(dataset: Any) -> list[Any]:
    """Each is a code, flags, settings and a name. They are in the order in which they were applied."""
    properties = dataset.id.get_create_plist()
    return list(map(properties.get_filter, range(properties.get_nfilters())))


def check_chunks(dataset: Any) -> None:
    if not dataset.chunks or not dataset.id.get_storage_size():
        return
    filters, sides, shape = filters_of(dataset), dataset.chunks, dataset.shape
    size = prod(sides) * dataset.id.get_type().get_size()
    most = size + size // 4 + 1024  # Filters can make noise grow a little.

    def check(chunk: Any) -> None:
        corner = chunk.chunk_offset
        applied = [(one[0], one[2]) for at, one in enumerate(filters) if not chunk.filter_mask >> at & 1]
        at_edge = any(start + side > end for start, side, end in zip(corner, sides, shape, strict=True))
        if chunk.size == size and (not applied or at_edge):  # An option leaves partial chunks unfiltered.
            return
        if chunk.size <= most:
            unpacked = _unpacked_size(dataset.id.read_direct_chunk(corner)[1], applied, size, most)
            if unpacked in (size, None):
                return
        raise UnreadableError(f"damaged: the chunk at {corner} does not unpack to its {size:,} bytes")

    dataset.id.chunk_iter(check)


def _unpacked_size(
    data: bytes, applied: list[tuple[int, tuple[int, ...]]], size: int, most: int
) -> int | None:
    """Stops once it is over `most`. None where a filter is a plugin, which must check its own stream."""
    for number, (code, settings) in reversed(list(enumerate(applied))):
        if code == _FLETCHER:
            data = data[:-_FLETCHER_BYTES]
        elif code == _SHUFFLE:
            data = _unshuffled(data, settings[0]) if number else data
        elif code in (_NBIT, _SCALE_OFFSET):
            return size if len(data) >= _packed_size(data, code, settings, size) else 0
        elif code not in (_DEFLATE, _LZF, _SZIP):
            return None
        elif len(data := _decompress(data, code, settings, most + 1)) > most:
            break
    return len(data)


def _unshuffled(data: bytes, width: int) -> bytes:
    whole = len(data) // width * width
    return np.frombuffer(data, np.uint8, whole).reshape(width, -1).T.tobytes() + data[whole:]


def _packed_size(data: bytes, code: int, settings: tuple[int, ...], size: int) -> int:
    """Both filters store each element in fewer bits."""
    if code == _NBIT:
        return size if settings[1] else settings[2] * settings[6] // 8
    bits = int.from_bytes(data[:4], "little")
    return size if settings[1] == 8 * settings[4] else _SCALE_OFFSET_HEADER + settings[2] * bits // 8


def _decompress(data: bytes, code: int, settings: tuple[int, ...], most: int) -> bytes:
    if code == _DEFLATE:
        return Decompressed(io.BytesIO(data), "zlib").read(most)
    from imagecodecs import lzf_decode, szip_decode

    with refusing("damaged compressed data"):
        if code == _LZF:
            return bytes(lzf_decode(data, out=most))
        if int.from_bytes(data[:4], "little") >= most:
            return bytes(most)
        # szip has no end marker. A whole stream decodes alike whatever follows it, and a short one does not.
        one, other = (
            bytes(szip_decode(data + tail * most, *settings, header=True)) for tail in (b"\xff", b"U")
        )
        return one if one == other else b""
