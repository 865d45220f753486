"""Replaces segments and tags in a copy of a TIFF. All else keeps its offset, which private tags rely on."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import BinaryIO, TypeAlias

import numpy as np

from labelscan.common import UsageError
from labelscan.formats.io.streams import file_size
from labelscan.formats.tiff.directory import Directory, Tag, TagEntry
from labelscan.formats.tiff.pages import Page

TagValue: TypeAlias = Sequence[int] | str | None
"""None drops the tag."""

_TEXT, _SHORT, _LONG, _LONG8 = 2, 3, 4, 16
_PLACES = (Tag.STRIP_OFFSETS, Tag.STRIP_SIZES, Tag.TILE_OFFSETS, Tag.TILE_SIZES, Tag.ROWS_PER_STRIP)
_INTACT_LAYOUT = b"KNOWN_INCOMPATIBLE_EDITION=NO\n "
_EDITED_LAYOUT = b"KNOWN_INCOMPATIBLE_EDITION=YES\n"


@dataclass
class _Room:
    free: int
    end: int


class Editor:
    """New segments take the room of the old ones where they fit, and else go to the end of the file."""

    def __init__(self, file: BinaryIO, replaced: Iterable[Page], directories: list[Directory]) -> None:
        self._file = file
        size = file_size(file)
        self._rooms = _rooms(replaced, directories)
        start = self._rooms.pop().free if self._rooms and self._rooms[-1].end >= size else size
        self._tail = _Room(start, 1 << (64 if directories[0].variant.big else 32))
        self._rooms.append(self._tail)
        self._starts = [room.free for room in self._rooms]
        self._is_edited = False

    def write_at(self, offset: int, data: bytes) -> None:
        self._file.seek(offset)
        self._file.write(data)

    def place(self, data: bytes, near: int = 0) -> int:
        """Writes the data, and returns its offset."""
        room = self._rooms[bisect_right(self._starts, near) - 1]
        if room.free + len(data) > room.end:
            room = self._tail
        if room.free + len(data) >= self._tail.end:
            raise UsageError("the new file would pass 4 GB; convert it to BigTIFF first")
        self.write_at(room.free, data)
        room.free += len(data)
        self._is_edited = True
        return room.free - len(data)

    def set_tags(self, directory: Directory, values: Mapping[int, TagValue]) -> None:
        """Only tags that the directory has, so that it never outgrows its place."""
        variant, entries = directory.variant, dict(directory.entries)
        for code, value in values.items():
            if value is None:
                entries.pop(code, None)
            elif code in entries:
                entries[code] = self._entry(directory, code, value)
        table = b"".join(variant.entry.pack(code & 0xFFFF, *entry) for code, entry in entries.items())
        count, following = variant.tag_count.pack(len(entries)), variant.word.pack(directory.following)
        self.write_at(directory.offset, count + table + following)

    def finish(self) -> None:
        self._file.truncate(self._tail.free)
        self._file.seek(0)
        # A cloud-optimised GeoTIFF promises an order of tiles, until this flag says that it was edited.
        if self._is_edited and (flag := self._file.read(512).find(_INTACT_LAYOUT)) >= 0:
            self.write_at(flag, _EDITED_LAYOUT)

    def _entry(self, directory: Directory, code: int, value: Sequence[int] | str) -> TagEntry:
        variant, old = directory.variant, directory.entries[code]
        if isinstance(value, str):
            kind, data, items = _TEXT, value.encode() + b"\0", len(value.encode()) + 1
        else:
            kind, width = (_SHORT, 2) if code not in _PLACES else (_LONG8, 8) if variant.big else (_LONG, 4)
            if code == Tag.ROWS_PER_STRIP:
                kind, width = _LONG, 4
            data, items = np.array(value, f"{variant.order}u{width}").tobytes(), len(value)
        if len(data) <= len(old.field):
            return TagEntry(kind, items, data)
        # Pages may share any other value.
        offset = directory.value_offset(old) if code in (Tag.STRIP_OFFSETS, Tag.TILE_OFFSETS) else None
        if offset is not None and len(data) <= old.size:
            self.write_at(offset, data)
        else:
            self._tail.free += self._tail.free % 2
            offset = self.place(data)
        return TagEntry(kind, items, variant.word.pack(offset))


def _rooms(pages: Iterable[Page], directories: list[Directory]) -> list[_Room]:
    """Stretches of nothing but old segments. One that overstates its size and reaches a tag is left alone."""
    rooms: list[_Room] = []
    for offset, size in sorted(span for page in pages for span in zip(page.offsets, page.sizes, strict=True)):
        if rooms and offset <= rooms[-1].end:
            rooms[-1].end = max(rooms[-1].end, offset + size)
        elif size:
            rooms.append(_Room(offset, offset + size))
    values = (one.value_offset(entry) or 0 for one in directories for entry in one.entries.values())
    taken = sorted({*values, *(one.offset for one in directories)})
    return [room for room in rooms if bisect_left(taken, room.free) == bisect_left(taken, room.end)]
