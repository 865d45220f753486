"""What a Parquet column would take in memory. pyarrow holds a page or a row whole, and tells neither size."""

import io
from collections.abc import Iterator
from typing import Any, BinaryIO

import pyarrow

from labelscan.common import UnreadableError
from labelscan.formats.io.streams import read_exactly

_TRUE, _FALSE, _BYTE, _BINARY, _STRUCT = 1, 2, 3, 8, 12  # Types of Thrift's compact protocol
_UNPACKED, _PACKED, _DATA, _DATA_V2 = 2, 3, 5, 8  # Fields of a PageHeader
_VALUES, _LEVEL_BYTES = 1, 6  # Fields of the last two


def page_sizes(file: BinaryIO, chunk: Any) -> Iterator[int]:
    """Of each page of a column chunk, once decompressed."""
    return (header[_UNPACKED] for header in _page_headers(file, chunk))


def longest_row(file: BinaryIO, chunk: Any, deepest_level: int) -> int:
    """At least its number of values. A row starts at each repetition level of 0, and may span pages."""
    longest = length = 0
    for header in _page_headers(file, chunk):
        for count, first, last in _level_runs(*_levels(file, chunk, header), deepest_level.bit_length()):
            if first is None:
                length += count
            else:
                longest, length = max(longest, length + first, last - first), count - last
    return max(longest, length)


def _levels(file: BinaryIO, chunk: Any, header: dict[int, Any]) -> tuple[bytes, int]:
    """A page's encoded repetition levels, and how many they are."""
    if _DATA_V2 in header:
        return read_exactly(file, header[_DATA_V2][_LEVEL_BYTES], "a page"), header[_DATA_V2][_VALUES]
    if _DATA not in header:
        return b"", 0
    page = read_exactly(file, header[_PACKED], "a page")
    if chunk.compression != "UNCOMPRESSED":
        codec = "lz4_raw" if chunk.compression == "LZ4" else chunk.compression
        page = pyarrow.decompress(page, header[_UNPACKED], codec, asbytes=True)
    return page[4 : 4 + int.from_bytes(page[:4], "little")], header[_DATA][_VALUES]


def _level_runs(levels: bytes, left: int, bits: int) -> Iterator[tuple[int, int | None, int]]:
    """Each run's length, and the places of its first and last 0. A run is one level repeated, or packed."""
    stream = io.BytesIO(levels)
    while left > 0:
        size, is_packed = divmod(_varint(stream), 2)
        count = min(left, 8 * size if is_packed else size)
        left -= count
        number = int.from_bytes(stream.read(size * bits if is_packed else 1), "little")
        if is_packed:
            zeros = (2 ** (count * bits) - 1) // (2**bits - 1)  # The lowest bit of each level
            for shift in range(bits):
                zeros &= ~(number >> shift)
            first, last = (((zeros & -zeros).bit_length() - 1) // bits, (zeros.bit_length() - 1) // bits)
            yield count, first if zeros else None, last
        elif count:
            yield (count, None, 0) if number else (1, 0, 0)  # Each 0 of a run ends a row of one value.


def _page_headers(file: BinaryIO, chunk: Any) -> Iterator[dict[int, Any]]:
    """Each comes with the file at the start of its page."""
    start = position = min(filter(None, (chunk.dictionary_page_offset, chunk.data_page_offset)))
    while position < start + chunk.total_compressed_size:
        file.seek(position)
        header = _struct(file)
        position = file.tell() + header[_PACKED]
        yield header


def _struct(file: BinaryIO) -> dict[int, Any]:
    """Reads one, and returns its numbers and structs by field. Page headers hold no lists or maps."""
    fields: dict[int, Any] = {}
    field = 0
    while tag := read_exactly(file, 1, "a page header")[0]:
        field, kind = field + (tag >> 4) if tag >> 4 else _varint(file) >> 1, tag & 15
        if kind == _STRUCT:
            fields[field] = _struct(file)
        elif kind in (_BINARY, _BYTE):
            file.seek(_varint(file) if kind == _BINARY else 1, 1)
        elif kind not in (_TRUE, _FALSE):
            fields[field] = _varint(file) >> 1
    return fields


def _varint(file: BinaryIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = read_exactly(file, 1, "a page header")[0]
        number |= (byte & 127) << shift
        if byte < 128:
            return number
    raise UnreadableError("damaged: a page header cannot be read")
