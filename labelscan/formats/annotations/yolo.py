"""YOLO labels: one object a line, as its class and four or more coordinates. An empty file has none."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from labelscan.common import UnreadableError
from labelscan.formats.format import Change, Format, Reader, Sink
from labelscan.formats.io.lines import copy_mark, decoded, encoded, read_lines
from labelscan.formats.registry import FORMATS
from labelscan.formats.tables.cells import changed_cell, is_number, parse_cell, shown
from labelscan.formats.tables.row_locations import IsBad, Number, count_blocks, first_places, in_blocks
from labelscan.model import Header, Selection, Traits
from labelscan.storage import Source

FORMAT = Format(
    name="yolo",
    title="YOLO labels",
    family="sidecar",
    suffixes=(".txt",),
    text=True,
    outranks="fewer masks",
    sure_names=r"(?:^|[/:])(?:labels?|obj_[a-z]+_data)/",
)


_COORDINATE = r"[+-]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][+-]?+[0-9]++)?+"
_OBJECT = re.compile(rf"\s*+(\S++)(?:\s++{_COORDINATE}){{4,}}+\s*+")
_PLAIN_FILE = re.compile(rb"(?:(?:[0-9]{1,9}+(?: [0-9]++(?:\.[0-9]++)?+){4,}+ ?+)?+(?:\r?+\n|\Z))*+")
_FIRST_FIELDS = re.compile(rb"^[0-9]++", re.MULTILINE)


def recognises(path: str, head: bytes) -> bool:
    """Tells YOLO from the tables that are also called .txt, by the first line and else by the place."""
    text = decoded(head).lstrip()
    if not text:
        return True
    first, *rest = text.splitlines()[0].split()[:5]
    if not is_number(first) and re.search(r"[/\\]\w|\.[^\W\d]", first):  # A path
        return False
    if rest and all(map(is_number, rest)):
        fractional = "." in rest[0] and len(rest) > 1
        if (is_number(first) and (fractional or len(rest) == 4)) or (fractional and len(rest) == 4):
            return True
    return FORMAT.is_sure(path) and not FORMATS["csv"].usual([path.rpartition("/")[2]])


def yolo_traits(dtype: str = "int64") -> Traits:
    return Traits("yolo", dtype, "object")


def plain_classes(data: bytes) -> list[bytes] | None:
    """The classes of a file as tools write it, quickly. `read` takes any other."""
    return _FIRST_FIELDS.findall(data) if _PLAIN_FILE.fullmatch(data) else None


def read(source: Source, selection: Selection, sink: Sink) -> Header:
    objects, dtype = count_blocks(in_blocks(_classes(source)), sink)
    return Header((objects,), yolo_traits(dtype))


def locate(source: Source, selection: Selection, is_bad: IsBad) -> list[str]:
    return first_places("line", in_blocks(_classes(source)), is_bad)


def rewrite(source: Source, selection: Selection, change: Change, target: BinaryIO) -> None:
    copy_mark(source, target)
    for line in read_lines(source):
        if found := _OBJECT.fullmatch(line):
            line = line[: found.start(1)] + changed_cell(found[1], change) + line[found.end(1) :]
        target.write(encoded(line))


def _classes(source: Source) -> Iterator[tuple[int, Number]]:
    for number, line in enumerate(read_lines(source), 1):
        if not (text := line.strip()):
            continue
        if not (found := _OBJECT.fullmatch(line)):
            raise UnreadableError(f"line {number} is not a class and four or more coordinates: {shown(text)}")
        label = parse_cell(found[1])
        if not isinstance(label, int | float):
            raise UnreadableError(f"line {number} has a class name in place of a number: {shown(found[1])}")
        yield number, label


READER = Reader(read=read, recognises=recognises, locate=locate, rewrite=rewrite)
