"""How a text table is laid out: its separator, its header and its label column."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count, dropwhile, islice
from typing import TypeAlias

from labelscan.common.errors import UnreadableError
from labelscan.formats.base import Source
from labelscan.formats.io.lines import MARK, MAX_LINE_CHARACTERS, read_lines
from labelscan.formats.suffixes import ALL_MASK_SUFFIXES
from labelscan.formats.tables.cells import is_number, parse_cell
from labelscan.formats.tables.columns import Candidate, choose_column, content_of, is_label_name, is_same_name
from labelscan.model.listing import Selection

Row: TypeAlias = tuple[int, list[str]]
"""Its number as a spreadsheet shows it, and its cells."""

_SEPARATORS = "\t;|,"  # A comma is the likeliest to lie inside a cell, so it loses ties.
_SAMPLE_LINES = 1000
_SAMPLE_CHARACTERS = 1 << 18
_MOST_BLANK_LINES = 100_000
_MOST_TITLE_ROWS = 20
_MAX_COLUMNS = 100_000
_SAMPLE_SUFFIXES = (*ALL_MASK_SUFFIXES, ".dcm", ".ppm", ".pgm", ".wav", ".flac", ".mp3", ".mp4", ".avi")
_PATH_END = f"(?i:{'|'.join(map(re.escape, _SAMPLE_SUFFIXES))})"
_NUMBER_AFTER_PATH = re.compile(rf"{_PATH_END} ++[+-]?[0-9][0-9.,]*+(?!\S)")
_COMMENT = re.compile(r"#++(?!\S)")  # Unlike #REF! and #1.jpg


@dataclass(frozen=True)
class Dialect:
    separator: str | None  # None for runs of spaces
    width: int
    free_text_last: bool = False  # Which cell keeps the surplus spaces; in `path label` it is the first.

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        lines = iter(lines)
        lines = chain([first.removeprefix(MARK) for first in islice(lines, 1)], lines)
        if self.separator is None:
            return enumerate(map(self._split, lines), 1)
        return _separated(lines, self.separator)

    def span(self, text: str, column: int) -> tuple[int, int]:
        """Where a row's cell lies in its text, inside any quotes."""
        start = int(text.startswith(MARK))
        if self.separator is None:
            end = start
            for cell in self._split(text[start:])[: column + 1]:
                start = text.index(cell, end)
                end = start + len(cell)
            return start, end
        separator = re.escape(self.separator)
        field = f'(?> *"(?:[^"]++|"")*+"|[^{separator}\r\n]*+)'
        found = re.compile(f'(?:{field}{separator}){{{column}}}(?: *"([^"]*)"|({field}))').match(text, start)
        assert found is not None
        return found.span(found.lastindex or 0)

    def _split(self, line: str) -> list[str]:
        if self.free_text_last:
            return line.split(None, self.width - 1)
        cells = line.rsplit(None, self.width - 1)
        # The spaces in `a.jpg 3 7` are not the path's, and the 3 must not pass unseen.
        if cells and " " in cells[0] and _NUMBER_AFTER_PATH.search(cells[0]):
            return line.rsplit(None, self.width)
        return cells


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    header_row: int  # The last row before the data; 0 where there is none
    width: int
    position: int
    columns: list[Candidate]
    has_names: bool
    may_be_header: bool  # Its first row was taken for data, and nothing proves that.
    has_comments: bool  # Few rows start with "#", so those are no samples.

    @property
    def column(self) -> Candidate:
        return self.columns[self.position]

    def cell(self, row: Row) -> str | None:
        """A data row's label cell, or None where the row is blank or a comment."""
        number, cells = row
        if self.has_comments and cells and _is_remark(cells[0]):
            return None
        if _is_filled(cells[self.width :]):
            raise UnreadableError(
                f"row {number} has {len(cells)} cells where the table has {self.width}; "
                "a cell that holds the separator needs quotes"
                if self.dialect.separator
                else f"row {number} has more numbers after its path than other rows; one label a row is read"
            )
        cell = cells[self.position] if self.position < len(cells) else ""
        # In a table of one column, pandas marks an empty cell with quotes.
        is_marked_empty = self.width == 1 and cells == [""]
        return cell if (_is_filled(cells) and not _is_comment(cells)) or is_marked_empty else None


def find_layout(source: Source, selection: Selection) -> Layout:
    lines, wanted = _sample(source), selection.column
    dialect = _find_dialect(lines)
    _check_width(dialect.width)
    rows = _sample_rows(dialect, lines)
    if not rows:
        list(dialect.rows(lines))  # Raises where a quote is the cause.
        raise UnreadableError(
            "the file is empty" if len(lines) < _MOST_BLANK_LINES else "it starts with too many blank lines"
        )
    has_comments = 2 * sum(cells[0].startswith("#") for _, cells in rows[1:][-50:]) < len(rows[1:][-50:])
    data = [row for row in rows if not _is_comment(row[1]) and not (has_comments and _is_remark(row[1][0]))]
    header = None if selection.header is False else _find_header(rows, dialect.width, wanted)
    if (
        header is None
        and data
        and (selection.header or (selection.header is None and _is_numbered_header(data)))
    ):
        header = data[0]
    if header is None:
        first = data[0][0] if data else 1
        header_row, names = first - 1, [str(at + 1) for at in range(dialect.width)]
    else:
        header_row, names = header[0], [name.strip() for name in header[1]]
    _check_width(len(names))
    contents = _contents([row for row in data if row[0] > header_row], len(names))
    columns = list(map(Candidate, names, contents))
    position = choose_column(source.path, columns, wanted)
    is_numbered = _is_pandas_header(names) or _counts_up(names)
    may_be_header = not header and bool(data) and (_counts_up(data[0][1]) or _lacks_a_path(data))
    if header and is_number(names[position]) and wanted is None and not is_numbered and not selection.header:
        header_row -= 1  # Text in another column made the first row look like a header.
        may_be_header = True
    is_title = dialect.separator is None and " " in names[0]  # It has more words than there are columns.
    has_names, may_be_header = (
        bool(header) and not is_numbered and not is_title,
        may_be_header and selection.header is None,
    )
    return Layout(dialect, header_row, len(names), position, columns, has_names, may_be_header, has_comments)


def _check_width(width: int) -> None:
    if width > _MAX_COLUMNS:
        raise UnreadableError(f"it has more than {_MAX_COLUMNS:,} columns, the limit")


def _separated(lines: Iterable[str], separator: str) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))  # For run-length masks
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    numbers = count(1)
    try:
        yield from zip(numbers, reader, strict=False)
    except csv.Error as error:
        raise UnreadableError(f"row {next(numbers) - 1} has a stray or unclosed quote ({error})") from None


def _sample(source: Source) -> list[str]:
    lines, filled, size = [], 0, 0
    for line in islice(read_lines(source), _MOST_BLANK_LINES):
        lines.append(line)
        filled += not line.isspace()
        size += len(line)
        if filled >= _SAMPLE_LINES or size > (
            _SAMPLE_CHARACTERS if filled > 30 else MAX_LINE_CHARACTERS // 4
        ):
            break
    return lines


def _sample_rows(dialect: Dialect, lines: list[str]) -> list[Row]:
    rows = []
    with suppress(UnreadableError):  # The sample may end inside quotes, and the separator may be wrong.
        for row in dialect.rows(lines):
            if _is_filled(row[1]):
                rows.append(row)
    return rows


def _find_dialect(lines: list[str]) -> Dialect:
    best, most = None, 0
    is_list = all(_NUMBER_AFTER_PATH.search(line) for line in lines if not line.isspace())
    for separator in "" if is_list else _SEPARATORS:  # A list's paths may hold commas.
        rows = (cells for _, cells in _sample_rows(Dialect(separator, 0), lines))
        widths = Counter(map(len, dropwhile(_is_title, rows)))
        narrow = widths.pop(1, 0)
        if widths and widths.total() >= narrow:
            width, agreeing = max(widths.items(), key=lambda item: (item[1], -item[0]))
            if agreeing > most:
                best, most = Dialect(separator, width), agreeing
    return best or _spaced_dialect(
        [line.removeprefix(MARK).rsplit(None, _MAX_COLUMNS) for line in lines if not line.isspace()]
    )


def _spaced_dialect(rows: list[list[str]]) -> Dialect:
    """Paths may hold spaces, so the narrowest rows that have a number set the width."""
    rows = [cells for cells in rows if cells and not _is_comment(cells)]
    widths = [
        len(cells) for cells in rows if len(cells) > 1 and (is_number(cells[0]) or is_number(cells[-1]))
    ]
    lone = [parse_cell(cells[0].strip('"')) for cells in rows if len(cells) == 1]
    if 2 * sum(not isinstance(label, str) for label in lone) >= len(rows):
        return Dialect(",", 1)
    ending = sum(is_number(cells[-1]) for cells in rows)
    starting = sum(is_number(cells[0]) for cells in rows)
    return Dialect(None, min(widths, default=2), starting > 2 * ending)


def _find_header(rows: list[Row], width: int, wanted: str | None) -> Row | None:
    """A header has text above a column of numbers, and only titles lie above it."""
    contents = _contents(rows[1:][-50:] or rows, width)
    numeric = [at for at, content in enumerate(contents) if content in ("integers", "fractions")]
    headers = []
    for row in rows[:_MOST_TITLE_ROWS]:
        cells = row[1]
        if width > 1 and not _is_filled(cells[1:]):
            continue
        if len(cells) == width and cells[0].strip().lower().endswith(_SAMPLE_SUFFIXES):
            break  # A sample, however odd its label
        values = [parse_cell(cells[at]) for at in numeric if at < len(cells)]
        if any(is_label_name(cell) or (wanted and _is_called(cell, wanted)) for cell in cells):
            if not values or any(isinstance(value, str) for value in values):
                if width > 1:
                    return row
                headers.append(row)
        elif len(cells) < width or (_is_comment(cells) and width == 1):
            continue
        elif any(isinstance(value, str) for value in values) or _is_pandas_header(cells):
            headers.append(row)
        elif numeric and not _is_comment(cells):
            break
    return headers[-1 if width == 1 else 0] if headers else None


def _contents(rows: list[Row], width: int) -> list[str]:
    columns: list[list[str]] = [[] for _ in range(width)]
    for _, cells in rows:
        for column, cell in zip(columns, cells, strict=False):
            column.append(cell)
    return list(map(content_of, columns))


def _is_called(cell: str, wanted: str) -> bool:
    return is_same_name(cell, wanted) and not is_number(cell)


def _is_pandas_header(cells: list[str]) -> bool:
    """The index, then columns that have only numbers for names."""
    return len(cells) > 1 and cells == ["", *map(str, range(len(cells) - 1))]


def _counts_up(cells: list[str]) -> bool:
    """As the names do that pandas gives to columns without any."""
    return [cell.strip() for cell in cells] == list(map(str, range(len(cells))))


def _is_numbered_header(rows: list[Row]) -> bool:
    """A number above a column of text shows that such a row is no sample."""
    return _counts_up(rows[0][1]) and "text" in _contents(rows[1:], len(rows[0][1]))


def _lacks_a_path(rows: list[Row]) -> bool:
    """Whether the first row alone names no file."""
    named = [any(cell.strip().lower().endswith(_SAMPLE_SUFFIXES) for cell in cells) for _, cells in rows]
    return len(named) > 1 and not named[0] and all(named[1:])


def _is_remark(first_cell: str) -> bool:
    """Unlike #REF! and #1.jpg."""
    is_prose = first_cell[:1] == "#" and first_cell[1:2].isalpha() and first_cell[-1:].isalpha()
    return bool(_COMMENT.match(first_cell)) or (
        is_prose and not first_cell.lower().endswith(_SAMPLE_SUFFIXES)
    )


def _is_title(cells: list[str]) -> bool:
    return len(cells) == 1 and not is_number(cells[0].rsplit(None, 1)[-1])


def _is_filled(cells: list[str]) -> bool:
    return any(map(str.strip, cells))


def _is_comment(cells: list[str]) -> bool:
    return bool(_COMMENT.match(cells[0])) and not _is_filled(cells[1:])
