"""Text tables: CSV, TSV and `path label` lists."""

from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from labelscan.common.errors import UnreadableError
from labelscan.formats.base import Change, Sink, Source
from labelscan.formats.io.lines import encoded, read_lines
from labelscan.formats.tables.cells import changed_cell
from labelscan.formats.tables.columns import label_in
from labelscan.formats.tables.csv_layout import Layout, Row, find_layout
from labelscan.formats.tables.row_locations import Block, Gaps, IsBad, Number, count_blocks, first_places
from labelscan.model.listing import Selection
from labelscan.model.traits import Header, Traits

_BLOCK_ROWS = 1 << 16
_LONGEST_KNOWN = 32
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
    changed = lru_cache(1 << 12)(partial(changed_cell, change=change))
    row_lines: list[str] = []

    def remembered_lines() -> Iterator[str]:
        for line in read_lines(source):
            row_lines.append(line)
            yield line

    for row in layout.dialect.rows(remembered_lines()):
        text = "".join(row_lines)
        row_lines.clear()
        cell = layout.cell(row) if row[0] > layout.header_row else None
        if cell and changed(cell) != cell:
            start, end = layout.dialect.span(text, layout.position)
            text = text[:start] + changed(text[start:end]) + text[end:]
        target.write(encoded(text))


def _blocks(source: Source, layout: Layout, gaps: Gaps) -> Iterator[Block]:
    rows = islice(layout.dialect.rows(read_lines(source)), layout.header_row, None)
    width, position = layout.width, layout.position
    last: Row = (0, [""])
    for first in rows:
        numbers, labels = [], []
        known: dict[str, Number] = {}  # Nearly every row repeats a cell that was already parsed.
        for row in chain([first], islice(rows, _BLOCK_ROWS)):
            if len(row[1]) != width or (label := known.get(row[1][position])) is None:
                cell = layout.cell(row)
                if (
                    cell is None
                    or (label := label_in(cell, row[0], source.path, layout.column, gaps)) is None
                ):
                    continue
                if len(cell) < _LONGEST_KNOWN:
                    known[cell] = label
            numbers.append(row[0])
            labels.append(label)
            last = row
        if labels:
            yield np.array(numbers), np.array(labels)
    if last[1][0].strip(" :").lower() in _TOTALS:
        raise UnreadableError(f"row {last[0]} holds a total, which a loader takes for a sample; remove it")
