"""Archives and shards that are compressed as a whole."""

import io
from typing import Any, BinaryIO

from labelscan.formats.format import BLOCK_BYTES
from labelscan.formats.io.streams import Codec, Decompressed

_SIGNATURES: dict[Codec, bytes] = {"gzip": b"\x1f\x8b\x08", "bzip2": b"BZh", "lzma": b"\xfd7zXZ\0"}


class _Forward(io.RawIOBase):
    """Seeks only forwards, by decompressing."""

    def __init__(self, stream: Decompressed) -> None:
        self._stream = stream
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        assert whence == io.SEEK_SET and offset >= self._position
        while self._position < offset and self._read(offset - self._position):
            pass
        return self._position

    def _read(self, size: int) -> bytes:
        data = self._stream.read(min(size, BLOCK_BYTES))
        self._position += len(data)
        return data


def codec_of(head: bytes) -> Codec | None:
    return next((codec for codec, signature in _SIGNATURES.items() if head.startswith(signature)), None)


def unpacked(file: BinaryIO, codec: Codec | None) -> BinaryIO:
    """Buffered for many small reads. The checksum is verified on reading to the end."""
    return io.BufferedReader(_Forward(Decompressed(file, codec)), BLOCK_BYTES) if codec else file
