"""The text report's table of values."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from labelscan.common import amount, printable
from labelscan.model import Value
from labelscan.output.overview import meaning, unit_of
from labelscan.output.screen import COLUMNS, cut_end, width
from labelscan.results import Result
from labelscan.results.class_totals import ClassTotals

_GAP = "  "
_NAME_COLUMNS = 24
_CLASS = "class"


class ValueRow(NamedTuple):
    value: Value  # As loaded
    meaning: str
    bad: bool
    labels: int
    share: str
    files: int
    splits: dict[str, int]


def value_rows(report: Result, most: int) -> Iterator[ValueRow]:
    """The most telling values, which every form of report shows."""
    totals, everything = report.totals, int(report.evidence.census.sizes.sum())
    some = totals.overall.take(rows := totals.most_telling(most))
    by_split = {name: totals.split_counts(name, rows) for name in totals.partial_splits()}
    for at, value in enumerate(some.decoded()):
        bad, count, files = bool(totals.bad[rows[at]]), int(some.counts[at]), int(some.files[at])
        splits = {name: counts[at] for name, counts in by_split.items()}
        yield ValueRow(
            value, meaning(value, bad, report), bad, count, share(count, everything), files, splits
        )


def value_table(report: Result, most_rows: int) -> list[str]:
    """At most `most_rows` lines, with the heading. Split counts are rounded where they would not fit."""
    total = len(report.totals.overall)
    if not total:
        return []
    shown = total if total < most_rows else most_rows - 2
    rows = list(value_rows(report, shown))
    lines = aligned(_columns(report, rows, "{:,}".format))
    if max(map(width, lines)) > COLUMNS:
        lines = aligned(_columns(report, rows, _rounded))
    lines = [cut_end(line, COLUMNS) for line in lines]
    return lines if shown == total else [*lines, _left_out(report.totals, rows)]


def share(count: int, total: int) -> str:
    percent = 100 * count / total
    return "<0.1%" if 0 < percent < 0.1 else ">99.9%" if 99.9 < percent < 100 else f"{percent:.1f}%"


def brief(value: Value) -> str:
    """A fraction in few digits, unless it would then pass for a whole number."""
    if not isinstance(value, float):
        return str(value)
    return str(value) if float(f"{value:.7g}").is_integer() and abs(value) < 2**63 else f"{value:.7g}"


def _columns(report: Result, rows: list[ValueRow], split_count: Callable[[int], str]) -> list[list[str]]:
    """Each starts with its heading."""
    names = [cut_end(printable(row.meaning), _NAME_COLUMNS) for row in rows]
    return [
        ["value", *(brief(row.value) for row in rows)],
        *[[_CLASS, *names]] * any(names),
        [f"{unit_of(report.evidence)}s", *(f"{row.labels:,}" for row in rows)],
        ["share", *(row.share for row in rows)],
        [f"{report.evidence.noun}s", *(f"{row.files:,}" for row in rows)],
        *([name, *(split_count(row.splits[name]) for row in rows)] for name in rows[0].splits),
    ]


def aligned(columns: list[list[str]]) -> list[str]:
    padded = []
    for cells in columns:
        widest = max(map(width, cells))
        fill = [" " * (widest - width(cell)) for cell in cells]
        padded.append(list(map(str.__add__, *((cells, fill) if cells[0] == _CLASS else (fill, cells)))))
    return [_GAP.join(cells) for cells in zip(*padded, strict=True)]


def _rounded(count: int) -> str:
    for size, suffix in ((10**12, "T"), (10**9, "G"), (10**6, "M"), (10**3, "k")):
        if count >= size:
            return f"{count / size:.{1 if count < 10 * size else 0}f}{suffix}"
    return str(count)


def _left_out(totals: ClassTotals, shown: list[ValueRow]) -> str:
    left_out = len(totals.overall) - len(shown)
    line = f"  and {amount(left_out, 'more value')}"
    if bad := int(totals.bad.sum()) - sum(row.bad for row in shown):
        line += f", {'all' if bad == left_out else f'{bad:,} of them'} out of range"
    if not totals.overall.kinds.any():
        line += f"; values span {totals.overall.values[0]} to {totals.overall.values[-1]}"
    return cut_end(line, COLUMNS)
