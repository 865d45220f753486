"""A TIFF's chain of directories. tifffile only logs a broken one, and cannot add or drop a tag."""

import struct
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import BinaryIO, Literal, NamedTuple

import numpy as np

from labelscan.common import UnreadableError
from labelscan.formats.io.limits import MAX_PAGES, check_count
from labelscan.formats.io.streams import file_size, read_exactly

_MAX_TAGS = 4096
_MAX_TAGS_IN_FILE = 32 * MAX_PAGES
_TYPE_BYTES = {3: 2, 4: 4, 5: 8, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}  # Others: 1


class Tag(IntEnum):
    SUBFILE_TYPE = 254
    BITS = 258
    COMPRESSION = 259
    PHOTOMETRIC = 262
    FILL_ORDER = 266
    DESCRIPTION = 270
    STRIP_OFFSETS = 273
    ORIENTATION = 274
    SAMPLES = 277
    ROWS_PER_STRIP = 278
    STRIP_SIZES = 279
    PLANAR = 284
    PREDICTOR = 317
    COLOUR_MAP = 320
    TILE_OFFSETS = 324
    TILE_SIZES = 325
    SUB_DIRECTORIES = 330
    SAMPLE_FORMAT = 339
    GDAL_METADATA = 42112
    NODATA = 42113


class TagEntry(NamedTuple):
    type: int
    items: int
    field: bytes  # The value if it fits, else its offset

    @property
    def size(self) -> int:
        return self.items * _TYPE_BYTES.get(self.type, 1)


@dataclass(frozen=True)
class Variant:
    order: Literal["<", ">"]
    big: bool

    @property
    def word(self) -> struct.Struct:
        return struct.Struct(self.order + ("Q" if self.big else "I"))

    @property
    def tag_count(self) -> struct.Struct:
        return struct.Struct(self.order + ("Q" if self.big else "H"))

    @property
    def entry(self) -> struct.Struct:
        return struct.Struct(self.order + ("HHQ8s" if self.big else "HHI4s"))


@dataclass(frozen=True)
class Directory:
    variant: Variant
    offset: int
    entries: dict[int, TagEntry]
    following: int  # The next directory's offset
    is_child: bool

    @staticmethod
    def read(file: BinaryIO, variant: Variant, offset: int, is_child: bool) -> "Directory":
        file.seek(min(offset, file_size(file)))
        tag_count, entry, word = variant.tag_count, variant.entry, variant.word
        (count,) = tag_count.unpack(read_exactly(file, tag_count.size, "the list of pages"))
        if not 0 < count <= _MAX_TAGS:
            raise UnreadableError(f"damaged: the page at byte {offset:,} claims {count:,} tags")
        table = read_exactly(file, count * entry.size, "a page's tags")
        (following,) = word.unpack(read_exactly(file, word.size, "a page's tags"))
        entries: dict[int, TagEntry] = {}
        for code, kind, items, field in entry.iter_unpack(table):
            # A repeated tag, such as a second description, keeps its code in the low 16 bits.
            entries[code if code not in entries else code + (len(entries) << 16)] = TagEntry(
                kind, items, field
            )
        return Directory(variant, offset, entries, following, is_child)

    def value_offset(self, entry: TagEntry) -> int | None:
        return self.variant.word.unpack(entry.field)[0] if entry.size > len(entry.field) else None

    def value(self, file: BinaryIO, code: int) -> bytes:
        entry = self.entries.get(code)
        if entry is None:
            return b""
        offset = self.value_offset(entry)
        if offset is None:
            return entry.field[: entry.size]
        if offset + entry.size > file_size(file):
            raise UnreadableError(f"truncated: the file ends before the value of tag {code}")
        file.seek(offset)
        return file.read(entry.size)

    def integers(self, file: BinaryIO, code: int) -> Sequence[int]:
        if code not in self.entries:
            return []
        width = _TYPE_BYTES.get(self.entries[code].type, 1)
        values = np.frombuffer(self.value(file, code), f"{self.variant.order}u{width}")
        return array("Q", values.astype(np.uint64).tobytes())


def read_directories(file: BinaryIO) -> Iterator[Directory]:
    """Each one, followed by its children."""
    file.seek(0)
    start = read_exactly(file, 16, "the header")
    variant = Variant("<" if start.startswith(b"II") else ">", b"+" in start[2:4])
    waiting = [(variant.word.unpack_from(start, variant.word.size)[0], False)]
    seen, tags = set(), 0
    while waiting:
        offset, is_child = waiting.pop()
        if not offset or (is_child and offset in seen):  # Children may be both listed and chained.
            continue
        if offset in seen:
            raise UnreadableError("damaged: its list of pages is a loop")
        seen.add(offset)
        directory = Directory.read(file, variant, offset, is_child)
        waiting.append((directory.following, is_child))
        children = directory.integers(file, Tag.SUB_DIRECTORIES)
        tags += len(directory.entries) + len(children)
        check_count(len(seen), "pages", MAX_PAGES)
        check_count(tags, "tags", _MAX_TAGS_IN_FILE)
        waiting += [(child, True) for child in reversed(children)]
        yield directory
