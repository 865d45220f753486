"""The sizes of a Parquet column's pages. pyarrow holds a page whole, and does not tell its size first."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from labelscan.common import UnreadableError
from labelscan.formats.io.streams import read_exactly

_TRUE, _FALSE, _BYTE, _BINARY, _STRUCT = 1, 2, 3, 8, 12  # Types of Thrift's compact protocol
_UNPACKED, _PACKED = 2, 3  # Fields of a PageHeader


def page_sizes(file: BinaryIO, chunk: Any) -> Iterator[int]:
    """Of each page of a column chunk, once decompressed."""
    start = min(filter(None, (chunk.dictionary_page_offset, chunk.data_page_offset)))
    file.seek(start)
    while file.tell() < start + chunk.total_compressed_size:
        numbers = _struct(file)
        yield numbers[_UNPACKED]
        file.seek(numbers[_PACKED], 1)


def _struct(file: BinaryIO) -> dict[int, int]:
    """Reads one, and returns its numbers by field. Page headers hold no lists or maps."""
    numbers, field = {}, 0
    while tag := read_exactly(file, 1, "a page header")[0]:
        field, kind = field + (tag >> 4) if tag >> 4 else _varint(file) >> 1, tag & 15
        if kind == _STRUCT:
            _struct(file)
        elif kind in (_BINARY, _BYTE):
            file.seek(_varint(file) if kind == _BINARY else 1, 1)
        elif kind not in (_TRUE, _FALSE):
            numbers[field] = _varint(file) >> 1
    return numbers


def _varint(file: BinaryIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = read_exactly(file, 1, "a page header")[0]
        number |= (byte & 127) << shift
        if byte < 128:
            return number
    raise UnreadableError("damaged: a page header cannot be read")
