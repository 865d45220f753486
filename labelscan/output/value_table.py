"""The text report's table of values."""

from collections.abc import Callable

from labelscan.common import amount, printable
from labelscan.model import Value
from labelscan.output.overview import meaning, unit_of
from labelscan.output.screen import COLUMNS, cut_end, width
from labelscan.results import Result

_GAP = "  "
_NAME_COLUMNS = 24
_CLASS = "class"


def value_table(report: Result, most_rows: int) -> list[str]:
    """At most `most_rows` lines, with the heading. Split counts are rounded where they would not fit."""
    total = len(report.totals.overall)
    if not total:
        return []
    shown = total if total < most_rows else most_rows - 2
    lines = aligned(_columns(report, shown, "{:,}".format))
    if max(map(width, lines)) > COLUMNS:
        lines = aligned(_columns(report, shown, _rounded))
    lines = [cut_end(line, COLUMNS) for line in lines]
    return lines if shown == total else [*lines, _left_out(report, shown)]


def share(count: int, total: int) -> str:
    percent = 100 * count / total
    return "<0.1%" if 0 < percent < 0.1 else ">99.9%" if 99.9 < percent < 100 else f"{percent:.1f}%"


def brief(value: Value) -> str:
    """A fraction in few digits, unless it would then pass for a whole number."""
    if not isinstance(value, float):
        return str(value)
    return str(value) if float(f"{value:.7g}").is_integer() and abs(value) < 2**63 else f"{value:.7g}"


def _columns(report: Result, most: int, split_count: Callable[[int], str]) -> list[list[str]]:
    """Each starts with its heading."""
    totals, evidence = report.totals, report.evidence
    rows = totals.most_telling(most)
    some, everything = totals.overall.take(rows), int(evidence.census.sizes.sum())
    values, counts = some.decoded(), some.counts.tolist()
    names = [meaning(value, bad, report) for value, bad in zip(values, totals.bad[rows], strict=True)]
    return [
        ["value", *map(brief, values)],
        *([[_CLASS, *(cut_end(printable(name), _NAME_COLUMNS) for name in names)]] if any(names) else []),
        [f"{unit_of(evidence)}s", *map("{:,}".format, counts)],
        ["share", *(share(count, everything) for count in counts)],
        [f"{report.evidence.noun}s", *map("{:,}".format, some.files.tolist())],
        *([name, *map(split_count, totals.split_counts(name, rows))] for name in totals.partial_splits()),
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


def _left_out(report: Result, shown: int) -> str:
    totals = report.totals
    left_out = len(totals.overall) - shown
    line = f"  and {amount(left_out, 'more value')}"
    if bad := int(totals.bad.sum() - totals.bad[totals.most_telling(shown)].sum()):
        line += f", {'all' if bad == left_out else f'{bad:,} of them'} out of range"
    if not totals.overall.kinds.any():
        line += f"; values span {totals.overall.values[0]} to {totals.overall.values[-1]}"
    return cut_end(line, COLUMNS)
