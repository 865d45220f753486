"""Byte streams that are decompressed a block at a time, and that fail unless they end properly.

bz2.open and lzma.open accept trailing junk, and bare zlib has no such call, so one class serves all codecs.
"""

import io
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, Literal, Protocol, TypeAlias

from labelscan.common import UnreadableError

Codec: TypeAlias = Literal["raw", "zlib", "gzip", "bzip2", "lzma"]

GZIP_MAGIC = b"\x1f\x8b"
_INPUT_BYTES = 1 << 16


class Readable(Protocol):
    def read(self, size: int, /) -> bytes:
        """Fewer than `size` bytes only at the end."""


class Decompressed:
    """The content of a compressed stream, which is verified once `read` comes up short."""

    def __init__(self, file: Readable, codec: Codec) -> None:
        self._file = file
        self._codec = codec
        self._decoder = _decoder(codec)
        self._pending = b""

    def read(self, size: int, /) -> bytes:
        parts = []
        while size and (not self._decoder.eof or self._start_next_member()):
            compressed, self._pending = self._pending, b""
            starved = False
            if not compressed and self._decoder.needs_input:
                compressed = self._file.read(_INPUT_BYTES)
                starved = not compressed
            try:
                part = self._decoder.decompress(compressed, size)
            except MemoryError:
                raise
            except Exception as error:  # Each codec has its own kind.
                raise UnreadableError(f"damaged compressed data: {str(error).rpartition(': ')[2]}") from None
            if starved and not part and not self._decoder.eof:
                raise UnreadableError("truncated: the compressed data ends before its checksum")
            parts.append(part)
            size -= len(part)
        return b"".join(parts)

    def _start_next_member(self) -> bool:
        """Parallel compressors write several streams in a row, and some tools pad with zeros."""
        if self._codec == "zlib":
            return False
        rest = self._decoder.unused_data.lstrip(b"\0")
        while not rest and (more := self._file.read(_INPUT_BYTES)):
            rest = more.lstrip(b"\0")
        if rest:
            self._decoder, self._pending = _decoder(self._codec), rest
        return bool(rest)


class Joined:
    """Pieces of any size, read as one stream."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces = iter(pieces)
        self._rest = memoryview(b"")

    def read(self, size: int, /) -> bytes:
        parts = []
        while size:
            if not self._rest:
                if (piece := next(self._pieces, None)) is None:
                    break
                self._rest = memoryview(piece)
            parts.append(self._rest[:size])
            self._rest = self._rest[size:]
            size -= len(parts[-1])
        return b"".join(parts)


def decompressed(file: Readable, codec: Codec) -> Readable:
    return file if codec == "raw" else Decompressed(file, codec)


def peek(file: BinaryIO, size: int) -> bytes:
    file.seek(-len(head := file.read(size)), io.SEEK_CUR)
    return head


def gzip_or(other: Codec, file: BinaryIO) -> Codec:
    return "gzip" if peek(file, len(GZIP_MAGIC)) == GZIP_MAGIC else other


def inflated_head(head: bytes, size: int) -> bytes:
    """The first bytes of a gzip stream, or none."""
    try:
        return zlib.decompressobj(31).decompress(head, size)
    except zlib.error:
        return b""


def compressed(pieces: Iterable[bytes], codec: Codec) -> Iterator[bytes]:
    if codec == "raw":
        yield from pieces
        return
    encoder = _encoder(codec)
    yield from map(encoder.compress, pieces)
    yield encoder.flush()


def read_exactly(stream: Readable, size: int, what: str) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise UnreadableError(f"truncated: the file ends inside {what}")
    return data


def file_size(file: BinaryIO) -> int:
    position = file.tell()
    size = file.seek(0, 2)
    file.seek(position)
    return size


def _decoder(codec: Codec) -> Any:
    if codec == "bzip2":
        import bz2

        return bz2.BZ2Decompressor()
    if codec == "lzma":
        import lzma

        return lzma.LZMADecompressor()
    from zlib_ng import zlib_ng

    # Unlike decompressobj, this allocates each block once and shares the interface of the other two.
    return zlib_ng._ZlibDecompressor(_window_bits(codec))


def _encoder(codec: Codec) -> Any:
    if codec == "bzip2":
        import bz2

        return bz2.BZ2Compressor()
    from zlib_ng import zlib_ng

    return zlib_ng.compressobj(wbits=_window_bits(codec))


def _window_bits(codec: Codec) -> int:
    return zlib.MAX_WBITS + (16 if codec == "gzip" else 0)
