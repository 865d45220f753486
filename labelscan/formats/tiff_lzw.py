"""Streams TIFF's LZW. The codec takes only whole streams, so this cuts one at its clear codes."""

from collections.abc import Iterator

import numpy as np
from imagecodecs import lzw_decode

from labelscan.errors import UnreadableError
from labelscan.formats.base import refusing
from labelscan.formats.streams import Readable

_CLEAR, _END = 256, 257
_FIRST_WIDTH = 9
# After a clear code the table grows by one entry for each code, so every code's place is known.
_WIDTHS = np.repeat([9, 10, 11, 12], [254, 512, 1024, 3400])
_ENDS = np.cumsum(_WIDTHS)
_STARTS = _ENDS - _WIDTHS
_WINDOW_BYTES = int(_ENDS[-1]) // 8 + 8


def decode_lzw(stream: Readable) -> Iterator[bytes]:
    """Pieces of at most about 12 MB."""
    window, skipped = stream.read(_WINDOW_BYTES), _FIRST_WIDTH
    if int.from_bytes(window[:2]) >> 7 != _CLEAR:
        raise UnreadableError("damaged compressed data: the LZW stream does not start with a clear code")
    while True:
        count, stop = _next_stop(window, skipped)
        if count:
            with refusing("damaged compressed data"):
                piece = bytes(lzw_decode(_alone(window, skipped, count)))
            yield piece
        if stop != _CLEAR:
            return
        used, skipped = divmod(skipped + int(_ENDS[count]), 8)
        window = window[used:] + stream.read(used)


def _next_stop(window: bytes, skipped: int) -> tuple[int, int]:
    """How many codes come before a clear or end code, and which it is."""
    whole = int(np.searchsorted(_ENDS, 8 * len(window) - skipped, "right"))
    starts, widths = _STARTS[:whole] + skipped, _WIDTHS[:whole]
    words = np.ndarray(len(window), ">u4", window + bytes(3), strides=(1,))[starts >> 3]
    codes = words >> (32 - widths - (starts & 7)) & (1 << widths) - 1
    stops = np.flatnonzero((codes == _CLEAR) | (codes == _END))
    if len(stops):
        return int(stops[0]), int(codes[stops[0]])
    if whole == len(_ENDS):
        raise UnreadableError("damaged compressed data: the LZW table overflows")
    return whole, _END


def _alone(window: bytes, skipped: int, count: int) -> bytes:
    """The first `count` codes, between a clear code and an end code."""
    length, last_width = int(_STARTS[count]), int(_WIDTHS[count])
    codes = int.from_bytes(window) >> (8 * len(window) - skipped - length) & (1 << length) - 1
    bits = _FIRST_WIDTH + length + last_width
    return (((_CLEAR << length | codes) << last_width | _END) << -bits % 8).to_bytes((bits + 7) // 8)
