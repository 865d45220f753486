"""Classes as lines of text: plain names, names with ids, and CVAT's labelmap.txt."""

import csv
import re
from collections import Counter
from dataclasses import replace

from labelscan.spec import VOID, Spec

_WHOLE = re.compile(r"[+-]?\d{1,18}(?:[.,]0+)?")
_CVAT_LINE = re.compile(r"([^:]+):([\d,;\s]*):[^:]*:[^:]*")
_ID_FIRST = re.compile(r"(-?\d{1,18})(?:\s*[:=]\s*|\.?\s+)(\S.*)")
_ID_LAST = re.compile(r"([^:=]+)[:=]\s*(-?\d{1,18})")
_ID_HEADING = re.compile(r"(?:class|label|train|category)?[ _]?(?:id|index|idx|value|number)")
_NAME_HEADING = re.compile(r"(?:class|label|category)?[ _]?names?|class(?:es)?|labels?|category")


def whole_number(given: object) -> int | None:
    text = str(given).strip() if isinstance(given, str | int | float) else ""
    return int(re.split("[.,]", text)[0]) if _WHOLE.fullmatch(text) else None


def spec_of_names(named: list[tuple[int, str]]) -> Spec:
    """As many classes as entries, which is how a model sizes its output. Void entries are not classes."""
    if repeated := [number for number, count in Counter(number for number, _ in named).items() if count > 1]:
        raise ValueError(f"the id {repeated[0]} is listed twice")
    ignore = sorted(number for number, _ in named if number < 0 or number == VOID >= len(named))
    names = {number: name.strip() for number, name in sorted(named)}
    for number in ignore:
        del names[number]
    if not names:
        raise ValueError("it lists no classes")
    return Spec(len(names), tuple(ignore), names)


def read_name_list(text: str) -> Spec:
    lines = [line.strip() for line in text.splitlines()]
    lines = [line for line in lines if line.strip(',;\t"') and not line.startswith("#")]
    if any(map(_CVAT_LINE.fullmatch, lines)):
        return _from_cvat(lines)
    if lines[:1] == ["__ignore__"]:  # labelme stores it as -1, which its PNGs turn into 255.
        return replace(spec_of_names(list(enumerate(lines[1:]))), ignore=(-1, VOID))
    return spec_of_names(_from_table(lines) or _from_numbered(lines) or _from_plain(lines))


def _from_cvat(lines: list[str]) -> Spec:
    names: list[str] = []
    colours: dict[str, int] = {}
    for line in lines:
        match = _CVAT_LINE.fullmatch(line)
        channels = [int(channel) for channel in re.findall(r"\d+", match[2])] if match else []
        if not match or len(channels) not in (0, 3) or max(channels, default=0) > 255:
            raise ValueError(f"expected name:R,G,B:parts:actions, not {line[:60]!r}")
        if channels and colours.setdefault("#" + bytes(channels).hex(), len(names)) != len(names):
            raise ValueError(f"{match[1]!r} has the colour of an earlier label")
        names.append(match[1])
    return replace(spec_of_names(list(enumerate(names))), colours=colours)


def _from_table(lines: list[str]) -> list[tuple[int, str]]:
    """Rows with an id and a name. Whatever stands above the first of them is a title or a header."""
    for separator in "\t;,":
        rows = [[cell.strip() for cell in row] for row in _split(lines, separator)]
        start = next((number for number, row in enumerate(rows) if len(row) > 1 and _has_id(row)), None)
        if start is None or not all(len(row) > 1 for row in rows[start:]):
            continue
        header = [cell.lower() for cell in rows[start - 1]] if start else []
        ids = _column(header, _ID_HEADING, [whole_number(cell) is not None for cell in rows[start]])
        names = _column(header, _NAME_HEADING, [whole_number(cell) is None for cell in rows[start]])
        return [_table_row(row, ids, names) for row in rows[start:]]
    return []


def _split(lines: list[str], separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(str(error)) from None


def _has_id(row: list[str]) -> bool:
    return len({whole_number(cell) is None for cell in row if cell}) == 2


def _column(header: list[str], heading: re.Pattern[str], fits: list[bool]) -> int:
    titled = [number for number, title in enumerate(header) if heading.fullmatch(title)]
    columns = [number for number, fit in enumerate(fits) if fit]
    return next((number for number in titled if number in columns), columns[0])


def _table_row(row: list[str], ids: int, names: int) -> tuple[int, str]:
    number = whole_number(row[ids]) if max(ids, names) < len(row) else None
    if number is None:
        raise ValueError(f"expected an id and a name, not {', '.join(row)[:60]!r}")
    return number, row[names]


def _from_numbered(lines: list[str]) -> list[tuple[int, str]]:
    """Lines such as "0 road", "0: road" or "road: 0"."""
    for pattern, number, name in ((_ID_FIRST, 1, 2), (_ID_LAST, 2, 1)):
        matches = list(map(pattern.fullmatch, lines))
        named = [(int(match[number]), match[name]) for match in matches if match]
        if named and all(matches[-len(named) :]) and 2 * len(named) > len(lines) and min(named)[0] <= 1:
            return named
    return []


def _from_plain(lines: list[str]) -> list[tuple[int, str]]:
    if len(lines) == 1:
        lines = re.split("[,;\t]", lines[0].strip(",;"))
    elif lines and (lines[0].endswith(":") or _NAME_HEADING.fullmatch(lines[0].lower())):
        raise ValueError(
            f"{lines[0][:60]!r} may be a heading or class 0; put # before a heading, or ids before the names"
        )
    return list(enumerate(line.rstrip(",;").strip(' "') for line in lines))
