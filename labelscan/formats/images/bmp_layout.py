"""What a BMP's headers say about its pixels."""

import struct
from dataclasses import dataclass
from typing import BinaryIO

from labelscan.common import UnreadableError
from labelscan.formats.io.limits import MAX_HEADER_BYTES, check_bytes
from labelscan.formats.io.streams import read_exactly
from labelscan.formats.pixels import shown_palette
from labelscan.model import Header, Traits

FILE_HEADER_BYTES = 14
CORE_BYTES, INFO_BYTES = 12, 40
HEADER_SIZES = (CORE_BYTES, INFO_BYTES, 52, 56, 64, 108, 124)
_DEPTHS = {0: (1, 2, 4, 8, 16, 24, 32), 1: (8,), 2: (4,), 3: (16, 32), 6: (16, 32)}  # By compression


@dataclass(frozen=True)
class BmpLayout:
    prefix: bytes  # Everything before the pixels
    header_bytes: int
    width: int
    height: int
    top_down: bool
    depth: int
    compression: int
    colours: int  # In the palette

    @staticmethod
    def read(file: BinaryIO) -> "BmpLayout":
        start = read_exactly(file, FILE_HEADER_BYTES + 4, "the header")
        offset, size = struct.unpack_from("<II", start, 10)
        if offset < FILE_HEADER_BYTES + size:
            raise UnreadableError(f"invalid header: the pixels start at byte {offset}")
        check_bytes(offset, "the header", MAX_HEADER_BYTES)
        prefix = start + read_exactly(file, offset - len(start), "the header")
        if size == CORE_BYTES:
            width, height, depth, compression, used = *struct.unpack_from("<HH2xH", prefix, 18), 0, 0
        else:
            width, height, depth, compression, used = struct.unpack_from("<ii2xHI12xI", prefix, 18)
        if depth not in _DEPTHS.get(compression, ()):
            raise UnreadableError(f"a BMP of {depth} bits with compression {compression} is not read")
        room = (offset - FILE_HEADER_BYTES - size) // (3 if size == CORE_BYTES else 4)
        colours = min(used or 1 << depth, 1 << depth, room) if depth <= 8 else 0
        return BmpLayout(prefix, size, width, abs(height), height < 0, depth, compression, colours)

    @property
    def run_length_coded(self) -> bool:
        return self.compression in (1, 2)

    @property
    def row_bytes(self) -> int:
        return (self.width * self.depth + 31) // 32 * 4

    @property
    def masks(self) -> tuple[int, ...]:
        """The bits of red, green, blue and any alpha; nothing where pixels are indices."""
        if self.depth <= 8:
            return ()
        if not self.compression:
            return (0x7C00, 0x03E0, 0x001F) if self.depth == 16 else (0xFF0000, 0xFF00, 0xFF)
        count = 4 if self.header_bytes >= 56 or self.compression == 6 else 3
        if len(self.prefix) < FILE_HEADER_BYTES + INFO_BYTES + 4 * count:
            raise UnreadableError("invalid header: the bits of its colours are missing")
        masks = struct.unpack_from(f"<{count}I", self.prefix, FILE_HEADER_BYTES + INFO_BYTES)
        if not all(masks[:3]):
            raise UnreadableError("invalid header: a colour has no bits")
        return masks if masks[-1] else masks[:3]

    @property
    def channel_bytes(self) -> list[int] | None:
        """Which byte of a pixel each channel is, unless some are not whole bytes."""
        whole = [0xFF << 8 * position for position in range(self.depth // 8)]
        return [whole.index(mask) for mask in self.masks] if set(self.masks) <= set(whole) else None

    @property
    def palette_start(self) -> int:
        return FILE_HEADER_BYTES + self.header_bytes

    @property
    def entry_bytes(self) -> int:
        return 3 if self.header_bytes == CORE_BYTES else 4

    @property
    def header(self) -> Header:
        entries = range(self.palette_start, len(self.prefix), self.entry_bytes)[: self.colours]
        palette = shown_palette(b"".join(self.prefix[at : at + 3][::-1] for at in entries))
        traits = Traits("bmp", "uint8", bits=self.depth % 8, channels=len(self.masks) or 1, palette=palette)
        return Header((self.height, self.width), traits)
