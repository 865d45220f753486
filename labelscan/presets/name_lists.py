"""Classes as lines of text: plain names, names with ids, and CVAT's labelmap.txt."""

import csv
import re
from collections import Counter
from dataclasses import replace

from labelscan.model.spec import VOID, Spec

_WHOLE = re.compile(r"[+-]?\d{1,18}(?:[.,]0+)?")
_CVAT_LINE = re.compile(r"([^:]+):(\s*\d+[,;\s]+\d+[,;\s]+\d+\s*|(?=:.*:))(?::[^:]*){0,2}")
_ID_FIRST = re.compile(r"(-?\d{1,18})(?:\s*[:=]\s*|\.?\s+)(?!\d+\s+\d)(\S.*)")
_ID_LAST = re.compile(r"([^:=]+)[:=]\s*(-?\d{1,18})")
_ID_HEADING = re.compile(r"(?:class|label|train|category)?[ _]?(?:id|index|idx|value|number)")
_NAME_HEADING = re.compile(r"(?:class|label|category)?[ _]?names?|class(?:es)?|labels?|category")
_SEVERAL_NUMBERS = re.compile(r"\d[\s,;]+\d{1,3}[\s,;]+\d")
_CHANNELS = ("red", "green", "blue")


def whole_number(given: object) -> int | None:
    text = str(given).strip() if isinstance(given, str | int | float) else ""
    return int(re.split("[.,]", text)[0]) if _WHOLE.fullmatch(text) else None


def spec_of_names(named: list[tuple[int, str]]) -> Spec:
    """As many classes as entries, which is how a model sizes its output. Void entries are not classes."""
    if repeated := [number for number, count in Counter(number for number, _ in named).items() if count > 1]:
        raise ValueError(f"the id {repeated[0]} is listed twice")
    ignore = {number for number, _ in named if number < 0 or number == VOID >= len(named)}
    # Ids with gaps, or from 1, must be renumbered before training, so the names follow their order.
    names = dict(enumerate(name.strip() for number, name in sorted(named) if number not in ignore))
    if not names:
        raise ValueError("it lists no classes")
    return Spec(len(names), tuple(sorted(ignore)), names)


def read_name_list(text: str) -> Spec:
    lines = [line.strip() for line in text.strip().splitlines() if not line.lstrip().startswith(("#", "```"))]
    stands_apart = len(lines) > 3 and not lines[1] and all(lines[2:4])
    lines = [line for line in lines if line.strip(',;\t"')]
    if any(_CVAT_LINE.fullmatch(line) or line.rstrip('"').endswith("::") for line in lines):
        return _from_cvat(lines)
    if lines[:1] == ["__ignore__"]:  # labelme stores it as -1, which its PNGs turn into 255.
        return replace(spec_of_names(list(enumerate(lines[1:]))), ignore=(-1, VOID))
    return _from_table(lines) or spec_of_names(_from_numbered(lines) or _from_plain(lines, stands_apart))


def _from_cvat(lines: list[str]) -> Spec:
    names: list[str] = []
    colours = []
    for line in lines:
        match = _CVAT_LINE.fullmatch(line)
        channels = [int(channel) for channel in re.findall(r"\d+", match[2])] if match else []
        if not match or len(channels) not in (0, 3) or max(channels, default=0) > 255:
            raise ValueError(f"expected name:R,G,B:parts:actions, not {line[:60]!r}")
        names.append(match[1])
        colours.append(channels)
    return _with_colours(spec_of_names(list(enumerate(names))), colours)


def _with_colours(spec: Spec, by_class: list[list[int]]) -> Spec:
    colours: dict[str, int] = {}
    for number, channels in enumerate(by_class):
        if channels and colours.setdefault("#" + bytes(channels).hex(), number) != number:
            raise ValueError(f"{spec.names[number]!r} has the colour of an earlier label")
    return replace(spec, colours=colours)


def _from_table(lines: list[str]) -> Spec | None:
    """Rows with a name and numbers. Whatever stands above the first of them is a title or a header."""
    for separator in "\t;,":
        rows = [[cell.strip() for cell in row] for row in _split(lines, separator)]
        start = next((number for number, row in enumerate(rows) if _has_name_and_number(row)), None)
        if start is not None and all(len(row) > 1 for row in rows[start:]):
            return _from_rows([cell.lower() for cell in rows[start - 1]] if start else [], rows[start:])
    return None


def _from_rows(header: list[str], rows: list[list[str]]) -> Spec:
    numeric = [column for column, cell in enumerate(rows[0]) if whole_number(cell) is not None]
    textual = [column for column, cell in enumerate(rows[0]) if cell and column not in numeric]
    names = (_titled(header, _NAME_HEADING, textual) or textual)[0]
    ids = _titled(header, _ID_HEADING, numeric)
    channels = [_titled(header, re.compile(f"{colour[0]}|{colour}"), numeric) for colour in _CHANNELS]
    if not ids and all(channels):
        named = [(number, _cell(row, names)) for number, row in enumerate(rows)]
        return _with_colours(
            spec_of_names(named), [[_number(row, one[0]) for one in channels] for row in rows]
        )
    if not ids and len(numeric) > 1:
        raise ValueError("several columns hold numbers; add a header that calls one of them id")
    return spec_of_names([(_number(row, (ids or numeric)[0]), _cell(row, names)) for row in rows])


def _split(lines: list[str], separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(str(error)) from None


def _has_name_and_number(row: list[str]) -> bool:
    return len({whole_number(cell) is None for cell in row if cell}) == 2


def _titled(header: list[str], heading: re.Pattern[str], columns: list[int]) -> list[int]:
    return [column for column in columns if heading.fullmatch(_cell(header, column))]


def _cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _number(row: list[str], column: int) -> int:
    if (number := whole_number(_cell(row, column))) is None:
        raise ValueError(f"expected a whole number in column {column + 1} of {', '.join(row)[:60]!r}")
    return number


def _from_numbered(lines: list[str]) -> list[tuple[int, str]]:
    """Lines such as "0 road", "0: road" or "road: 0"."""
    for pattern, number, name in ((_ID_FIRST, 1, 2), (_ID_LAST, 2, 1)):
        matches = list(map(pattern.fullmatch, lines))
        named = [(int(match[number]), match[name]) for match in matches if match]
        if named and all(matches[-len(named) :]) and 2 * len(named) > len(lines) and min(named)[0] <= 1:
            return named
    return []


def _from_plain(lines: list[str], first_stands_apart: bool) -> list[tuple[int, str]]:
    odd = [line for line in lines if _SEVERAL_NUMBERS.search(line)]
    if 2 * len(odd) > len(lines):
        raise ValueError(f"expected a name, or an id and a name, not {odd[0][:60]!r}")
    cells = re.split("[,;\t]", lines[0].strip(",;")) if lines else []
    is_header = all(
        _NAME_HEADING.fullmatch(cell) or _ID_HEADING.fullmatch(cell) for cell in map(str.lower, cells)
    )
    if lines and (first_stands_apart or is_header or lines[0].endswith(":")):
        raise ValueError(
            f"{lines[0][:60]!r} may be a title or class 0; put # before a title, or number the names"
        )
    return list(enumerate(name.rstrip(",;").strip(' "') for name in (cells if len(lines) == 1 else lines)))
