"""The report as CSV, one row for each file."""

import csv
from typing import TextIO

from labelscan.output.rows import listed_rows, row_batches
from labelscan.phrases import printable
from labelscan.report import Report

_FORMULA_STARTS = ("=", "+", "-", "@")


def write(report: Report, stream: TextIO, listed: str | None) -> None:
    evidence = report._evidence
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(["path", "shape", "dtype", "values", "counts", "out_of_range", "error", "other"])
    for rows in row_batches(evidence, listed_rows(evidence, listed or "all")):
        writer.writerows(
            [
                _inert_path(row.path),
                "x".join(map(str, row.shape or ())),
                row.traits.dtype,
                " ".join(map(str, row.values)),
                " ".join(map(str, row.counts)),
                row.out_of_range,
                printable(row.error or ""),
                row.other.count if row.other else 0,
            ]
            for row in rows
        )


def _inert_path(path: str) -> str:
    """A spreadsheet would run a name such as "=cmd". With "./" before it, it is still the same path."""
    shown = printable(path)
    return "./" + shown if shown.lstrip().startswith(_FORMULA_STARTS) else shown
