"""The records of a TFRecord file: each is a length and a payload, both with a CRC-32C."""

import struct
from collections.abc import Iterator
from itertools import count
from typing import BinaryIO

from google_crc32c import value as crc32c

from labelscan.common import UnreadableError
from labelscan.formats.containers.compression import codec_of, unpacked
from labelscan.formats.io.streams import inflated_head, peek
from labelscan.storage import Source

MAX_RECORD_BYTES = 256 << 20
_HEADER = struct.Struct("<QI")
_CRC_BYTES = 4
_ZLIB_SIGNATURES = (b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")


def starts_with_record(head: bytes) -> bool:
    return _is_header(head) or _is_header(inflated_head(head, _HEADER.size))


def read_records(source: Source) -> Iterator[bytes]:
    with source.open() as file:
        head = peek(file, _HEADER.size)
        codec = "zlib" if head.startswith(_ZLIB_SIGNATURES) else codec_of(head)
        yield from _records(unpacked(file, None if _is_header(head) else codec))


def _records(stream: BinaryIO) -> Iterator[bytes]:
    for number in count():
        if not (header := stream.read(_HEADER.size)):
            return
        if len(header) < _HEADER.size:
            raise UnreadableError(f"truncated: the file ends inside record {number}")
        size, checksum = _HEADER.unpack(header)
        if _masked(crc32c(header[:8])) != checksum:
            raise UnreadableError(f"damaged: the length of record {number} fails its checksum")
        if size > MAX_RECORD_BYTES:
            raise UnreadableError(
                f"record {number} declares {size:,} bytes, over the limit of {MAX_RECORD_BYTES >> 20} MiB"
            )
        payload, trailer = stream.read(size), stream.read(_CRC_BYTES)
        if len(trailer) < _CRC_BYTES:
            raise UnreadableError(f"truncated: the file ends inside record {number}")
        if _masked(crc32c(payload)) != int.from_bytes(trailer, "little"):
            raise UnreadableError(f"damaged: record {number} fails its checksum")
        yield payload


def _is_header(head: bytes) -> bool:
    if len(head) < _HEADER.size or any(head[5:8]):
        return False
    return bool(_masked(crc32c(head[:8])) == _HEADER.unpack_from(head)[1])


def _masked(crc: int) -> int:
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32
