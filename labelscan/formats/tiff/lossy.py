"""Whether a TIFF segment lost values, for the codecs that can be lossless too."""

import struct
import zlib
from collections.abc import Callable


def _jpeg_2000(head: bytes) -> bool:
    """The coding style's marker names the wavelet: 0 is the irreversible one."""
    start = head.find(b"\xff\x52", max(0, head.find(b"\xff\x4f\xff\x51")))
    return head[start + 13 : start + 14] != b"\1"


def _lerc(head: bytes) -> bool:
    """An allowed error of 0.5 still keeps whole numbers."""
    head = zlib.decompressobj().decompress(head, 128) if head.startswith(b"\x78") else head
    if not head.startswith(b"Lerc2 "):
        return False
    version = head[6]
    error: float = struct.unpack_from(
        "<d", head, 34 + 4 * (version > 2) + 4 * (version > 3) + 8 * (version > 5)
    )[0]
    return error > 0.5


def _jpeg_xl(head: bytes) -> bool:
    """The picture's header is too tightly packed to read here, so both it and JPEG XR count as lossy."""
    return True


EITHER_WAY: dict[int, Callable[[bytes], bool]] = {
    **dict.fromkeys((33003, 33004, 33005, 34712), _jpeg_2000),
    **dict.fromkeys((34927, 50001), lambda head: b"VP8L" not in head[:64]),
    **dict.fromkeys((22610, 34934, 50002, 52546), _jpeg_xl),
    34887: _lerc,
}
