"""Checks that each chunk of an HDF5 dataset unpacks to its size.

The HDF5 library does not: it drops a surplus, inflates a bomb to the end, and reads past a short chunk.
"""

import io
from math import prod
from typing import Any

from labelscan.common.errors import UnreadableError
from labelscan.formats.base import refusing
from labelscan.formats.io.streams import Decompressed

_DEFLATE, _SHUFFLE, _FLETCHER, _LZF = 1, 2, 3, 32000
_FLETCHER_BYTES = 4


def filter_codes(dataset: Any) -> list[int]:
    """In the order in which they were applied."""
    properties = dataset.id.get_create_plist()
    return [properties.get_filter(number)[0] for number in range(properties.get_nfilters())]


def check_chunks(dataset: Any) -> None:
    if not dataset.chunks or not dataset.id.get_storage_size():
        return
    codes, sides, shape = filter_codes(dataset), dataset.chunks, dataset.shape
    size = prod(sides) * dataset.id.get_type().get_size()
    most = size + size // 4 + 1024  # Filters can make noise grow a little.

    def check(chunk: Any) -> None:
        corner = chunk.chunk_offset
        applied = [code for number, code in enumerate(codes) if not chunk.filter_mask >> number & 1]
        at_edge = any(start + side > end for start, side, end in zip(corner, sides, shape, strict=True))
        if chunk.size == size and (not applied or at_edge):  # An option leaves partial chunks unfiltered.
            return
        if chunk.size <= most:
            unpacked = _unpacked_size(dataset.id.read_direct_chunk(corner)[1], applied, most)
            if unpacked in (size, None):
                return
        raise UnreadableError(f"damaged: the chunk at {corner} does not unpack to its {size:,} bytes")

    dataset.id.chunk_iter(check)


def _unpacked_size(data: bytes, applied: list[int], most: int) -> int | None:
    """Stops once it is over `most`. None where a filter is one that only the library can undo."""
    shuffled = False
    for code in reversed(applied):
        if code == _SHUFFLE:
            shuffled = True
        elif code == _FLETCHER:
            data = data[:-_FLETCHER_BYTES]
        elif shuffled or code not in (_DEFLATE, _LZF):
            return None
        elif len(data := _decompress(data, code, most + 1)) > most:
            break
    return len(data)


def _decompress(data: bytes, code: int, most: int) -> bytes:
    if code == _DEFLATE:
        return Decompressed(io.BytesIO(data), "zlib").read(most)
    from imagecodecs import lzf_decode

    with refusing("damaged compressed data"):
        return bytes(lzf_decode(data, out=most))
