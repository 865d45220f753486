"""Text tables: CSV, TSV and `path label` lists."""

from collections.abc import Iterator
from typing import BinaryIO

from labelscan.errors import UnreadableError
from labelscan.formats.base import Change, Sink, Source
from labelscan.formats.cells import changed_cell
from labelscan.formats.columns import labels_in
from labelscan.formats.csv_layout import Layout, Row, find_layout
from labelscan.formats.lines import encoded, read_lines
from labelscan.formats.places import Block, Gaps, IsBad, count_blocks, first_places, in_blocks
from labelscan.listing import Selection
from labelscan.traits import Header, Traits

_TOTALS = ("total", "totals", "grand total", "sum")


def read(source: Source, selection: Selection, sink: Sink) -> Header:
    layout, gaps = find_layout(source, selection.column), Gaps("row")
    labelled, dtype = count_blocks(_blocks(source, layout, gaps), sink)
    traits = Traits("csv", dtype, "row", key=layout.column.name, details=gaps.details())
    return Header((labelled + gaps.count,), traits)


def locate(source: Source, selection: Selection, is_bad: IsBad) -> list[str]:
    return first_places("row", _blocks(source, find_layout(source, selection.column), Gaps("row")), is_bad)


def rewrite(source: Source, selection: Selection, change: Change, target: BinaryIO) -> None:
    layout = find_layout(source, selection.column)
    row_lines: list[str] = []

    def remembered_lines() -> Iterator[str]:
        for line in read_lines(source):
            row_lines.append(line)
            yield line

    for row in layout.dialect.rows(remembered_lines()):
        text = "".join(row_lines)
        row_lines.clear()
        for _, cell in layout.cells([row]):
            if changed_cell(cell, change) != cell:
                start, end = layout.dialect.span(text, layout.position)
                text = text[:start] + changed_cell(text[start:end], change) + text[end:]
        target.write(encoded(text))


def _blocks(source: Source, layout: Layout, gaps: Gaps) -> Iterator[Block]:
    cells = layout.cells(_refusing_total(layout.dialect.rows(read_lines(source))))
    return in_blocks(labels_in(cells, source.path, layout.column, gaps))


def _refusing_total(rows: Iterator[Row]) -> Iterator[Row]:
    """A spreadsheet's last row may sum the labels, and would pass for a sample."""
    last: Row = (0, [""])
    for row in rows:
        if any(row[1]):
            last = row
        yield row
    if last[1][0].strip(" :").lower() in _TOTALS:
        raise UnreadableError(f"row {last[0]} holds a total, which a loader takes for a sample; remove it")
