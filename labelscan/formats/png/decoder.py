"""The general PNG reader, and the judge of every file that the native decoders decline.

No image library is strict enough for that: each returns wrong pixels for some damaged files.
"""

from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from zlib_ng import zlib_ng

from labelscan import _cpu
from labelscan.common import UnreadableError
from labelscan.formats.format import BLOCK_BYTES
from labelscan.formats.png.chunks import ChunkPart, read_parts
from labelscan.formats.png.layout import PALETTE, PngLayout, png_traits
from labelscan.model import Header

_BAND_ROWS = 16  # The native unfilter works on this many rows at once.


class PngReader:
    """Reads the chunks before the pixels at once, and the rest of the file through `blocks`."""

    def __init__(self, file: BinaryIO) -> None:
        self._parts = read_parts(file)
        self._inflater = zlib_ng.decompressobj()
        self._palette = self._exif = b""
        self._transparent = False
        part = next(self._parts)
        if part.kind != b"IHDR" or part.length != 13:
            raise UnreadableError("damaged: the first chunk is not a valid IHDR")
        self.layout = PngLayout.parse(part.body)
        while (part := next(self._parts)).kind != b"IDAT":
            if part.kind == b"IEND":
                raise UnreadableError("no pixels: there is no IDAT chunk")
            self._note(part)
        if self.layout.colour_type == PALETTE and not self._palette:
            raise UnreadableError("damaged: a palette image without a PLTE chunk")
        self._compressed = part.body

    @property
    def header(self) -> Header:
        layout = self.layout
        traits = png_traits(layout.depth, layout.colour_type, self._palette, self._transparent, self._exif)
        return Header((layout.height, layout.width), traits)

    def blocks(self, block_bytes: int = BLOCK_BYTES) -> Iterator[tuple[range, range, NDArray[Any]]]:
        """Stored values with their rows and columns. They are verified only once the iterator has ended."""
        for rows, columns in self.layout.passes():
            above = np.zeros(self.layout.row_bytes(len(columns)), np.uint8)
            step = max(1, block_bytes // len(above) // _BAND_ROWS) * _BAND_ROWS
            step = min(step, max(1, _BAND_ROWS * BLOCK_BYTES // len(above)))
            for start in range(0, len(rows), step):
                some_rows = rows[start : start + step]
                size = len(some_rows) * (len(above) + 1)
                filtered = self._inflate(size)
                if len(filtered) < size:
                    raise UnreadableError("truncated: the image data ends before the last row")
                try:
                    unfiltered = _cpu.unfilter(filtered, above, self.layout.pixel_bytes)
                except ValueError as error:
                    raise UnreadableError(f"damaged: {error}") from None
                above = unfiltered[-1].copy()
                yield some_rows, columns, self.layout.unpack(unfiltered, len(columns))
        if self._inflate(1):
            raise UnreadableError("damaged: there is more image data than the header has pixels")
        for part in self._parts:
            if part.kind not in (b"IDAT", b"IEND"):
                self._note(part)

    def _inflate(self, size: int) -> bytes:
        """The next `size` bytes, or fewer where the stream has ended with a correct Adler-32."""
        stretches = []
        while size and not self._inflater.eof:
            try:
                inflated = self._inflater.decompress(self._compressed, size)
            except zlib_ng.error as error:  # type: ignore[misc]  # Its stub calls the class an instance.
                raise UnreadableError(f"damaged image data: {str(error).rpartition(': ')[2]}") from None
            self._compressed = self._inflater.unconsumed_tail
            stretches.append(inflated)
            size -= len(inflated)
            if size and not self._compressed and not self._inflater.eof:
                part = next(self._parts)
                if part.kind != b"IDAT":
                    raise UnreadableError("truncated: the image data ends before its checksum")
                self._compressed = part.body
        return b"".join(stretches)

    def _note(self, part: ChunkPart) -> None:
        if part.kind == b"PLTE":
            if part.length % 3 or not 3 <= part.length <= 3 * 256:
                raise UnreadableError(f"damaged: a palette of {part.length:,} bytes")
            self._palette = part.body
        elif part.kind == b"tRNS":
            self._transparent = True
        elif part.kind == b"eXIf" and not part.start:
            self._exif = part.body
        elif part.kind == b"fdAT":
            raise UnreadableError("an animated PNG, of which loaders read one frame; save each as a file")
        elif part.kind[:1].isupper():
            raise UnreadableError(f"damaged: an unknown or repeated critical chunk, {part.kind.decode()}")
