"""How a text table is laid out: its separator, its header and its label column."""

from dataclasses import dataclass
from itertools import islice

from labelscan.common import UnreadableError
from labelscan.formats.io.lines import MAX_LINE_CHARACTERS, read_lines
from labelscan.formats.tables.cells import is_number, parse_cell
from labelscan.formats.tables.columns import Candidate, choose_column, content_of, is_label_name, is_same_name
from labelscan.formats.tables.dialect import (
    COMMENT,
    MAX_COLUMNS,
    SAMPLE_SUFFIXES,
    Dialect,
    TextRow,
    find_dialect,
    is_comment,
    is_filled,
    sample_rows,
)
from labelscan.model import Selection
from labelscan.storage import Source

_SAMPLE_LINES = 1000
_SAMPLE_CHARACTERS = 1 << 18
_MOST_BLANK_LINES = 100_000
_MOST_TITLE_ROWS = 20


@dataclass(frozen=True)
class TableLayout:
    dialect: Dialect
    header_row: int  # The last row before the data; 0 where there is none
    position: int
    columns: list[Candidate]
    has_names: bool
    may_be_header: bool  # Its first row was taken for data, and nothing proves that.
    has_comments: bool  # Few rows start with "#", so those are no samples.

    @property
    def column(self) -> Candidate:
        return self.columns[self.position]

    @property
    def width(self) -> int:
        return len(self.columns)

    def cell(self, row: TextRow) -> str | None:
        """A data row's label cell, or None where the row is blank or a comment."""
        number, cells = row
        if self.has_comments and cells and _is_remark(cells[0]):
            return None
        if is_filled(cells[self.width :]):
            raise UnreadableError(
                f"row {number} has {len(cells)} cells where the table has {self.width}; "
                "a cell that holds the separator needs quotes"
                if self.dialect.separator
                else f"row {number} has more numbers after its path than other rows; one label a row is read"
            )
        cell = cells[self.position] if self.position < len(cells) else ""
        # In a table of one column, pandas marks an empty cell with quotes.
        is_marked_empty = self.width == 1 and cells == [""]
        return cell if (is_filled(cells) and not is_comment(cells)) or is_marked_empty else None


def find_layout(source: Source, selection: Selection) -> TableLayout:
    lines, wanted = _sample(source), selection.column
    dialect = find_dialect(lines)
    _check_width(dialect.width)
    rows = sample_rows(dialect, lines)
    if not rows:
        list(dialect.rows(lines))  # Raises where a quote is the cause.
        raise UnreadableError(
            "the file is empty" if len(lines) < _MOST_BLANK_LINES else "it starts with too many blank lines"
        )
    has_comments = 2 * sum(cells[0].startswith("#") for _, cells in rows[1:][-50:]) < len(rows[1:][-50:])
    data = [row for row in rows if not is_comment(row[1]) and not (has_comments and _is_remark(row[1][0]))]
    header = None if selection.header is False else _find_header(rows, dialect.width, wanted)
    if header is None and data and selection.header is not False:
        header = data[0] if selection.header or _is_numbered_header(data) else None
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
    has_names = bool(header) and not is_numbered and not is_title
    may_be_header &= selection.header is None
    return TableLayout(dialect, header_row, position, columns, has_names, may_be_header, has_comments)


def _check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise UnreadableError(f"it has more than {MAX_COLUMNS:,} columns, the limit")


def _sample(source: Source) -> list[str]:
    lines, filled, size = [], 0, 0
    for line in islice(read_lines(source), _MOST_BLANK_LINES):
        lines.append(line)
        filled += not line.isspace()
        size += len(line)
        most_characters = _SAMPLE_CHARACTERS if filled > 30 else MAX_LINE_CHARACTERS // 4
        if filled >= _SAMPLE_LINES or size > most_characters:
            break
    return lines


def _find_header(rows: list[TextRow], width: int, wanted: str | None) -> TextRow | None:
    """A header has text above a column of numbers, and only titles lie above it."""
    contents = _contents(rows[1:][-50:] or rows, width)
    numeric = [at for at, content in enumerate(contents) if content in ("integers", "fractions")]
    headers = []
    for row in rows[:_MOST_TITLE_ROWS]:
        cells = row[1]
        if width > 1 and not is_filled(cells[1:]):
            continue
        if len(cells) == width and cells[0].strip().lower().endswith(SAMPLE_SUFFIXES):
            break  # A sample, however odd its label
        values = [parse_cell(cells[at]) for at in numeric if at < len(cells)]
        if any(is_label_name(cell) or (wanted and _is_called(cell, wanted)) for cell in cells):
            if not values or any(isinstance(value, str) for value in values):
                if width > 1:
                    return row
                headers.append(row)
        elif len(cells) < width or (is_comment(cells) and width == 1):
            continue
        elif any(isinstance(value, str) for value in values) or _is_pandas_header(cells):
            headers.append(row)
        elif numeric and not is_comment(cells):
            break
    return headers[-1 if width == 1 else 0] if headers else None


def _contents(rows: list[TextRow], width: int) -> list[str]:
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


def _is_numbered_header(rows: list[TextRow]) -> bool:
    """A number above a column of text shows that such a row is no sample."""
    return _counts_up(rows[0][1]) and "text" in _contents(rows[1:], len(rows[0][1]))


def _lacks_a_path(rows: list[TextRow]) -> bool:
    """Whether the first row alone names no file."""
    named = [any(cell.strip().lower().endswith(SAMPLE_SUFFIXES) for cell in cells) for _, cells in rows]
    return len(named) > 1 and not named[0] and all(named[1:])


def _is_remark(first_cell: str) -> bool:
    """Unlike #REF! and #1.jpg."""
    is_prose = first_cell[:1] == "#" and first_cell[1:2].isalpha() and first_cell[-1:].isalpha()
    return bool(COMMENT.match(first_cell)) or (is_prose and not first_cell.lower().endswith(SAMPLE_SUFFIXES))
