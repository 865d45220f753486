"""The report for a terminal: one screen, however large the dataset."""

from collections.abc import Iterator
from typing import TextIO

import numpy as np

from labelscan.evidence import Evidence
from labelscan.output.rows import Row, listed_rows, row_batches
from labelscan.phrases import amount, first_few, printable
from labelscan.report import Report

_MOST_VALUES = 10
_MOST_FILES = 5


def write(report: Report, stream: TextIO, listed: str | None) -> None:
    evidence = report._evidence
    sections = [_verdict(report), _findings(report), _values(evidence), _files(evidence, listed)]
    for number, section in enumerate(sections):
        for position, line in enumerate(section):
            stream.write(("\n" if number and not position else "") + printable(line) + "\n")


def _verdict(report: Report) -> Iterator[str]:
    summary, listing = report.summary, report._evidence.listing
    yield (
        f"{'OK' if report.ok else 'FAILED'}: {amount(summary.files, 'file')}, "
        f"{summary.files_out_of_range:,} out of range, {summary.unreadable:,} unreadable"
    )
    yield from listing.notes
    for reason, paths in listing.skipped.items():
        yield f"Skipped {len(paths):,} ({reason}): {first_few(paths, 2)}"


def _findings(report: Report) -> Iterator[str]:
    for finding in report.findings:
        yield f"{finding.severity} {finding.code}: {finding.message}"
        if finding.fix:
            yield f"  fix: {finding.fix}"


def _values(evidence: Evidence) -> Iterator[str]:
    totals = evidence.census.totals
    shown = np.sort(np.lexsort((-totals.counts, ~evidence.bad_totals))[:_MOST_VALUES])
    some = totals.take(shown)
    yield f"{'value':>10} {'pixels':>16} {'files':>10}"
    for value, count, files, bad in zip(
        some.decoded(), some.counts, some.files, evidence.bad_totals[shown], strict=True
    ):
        yield f"{value:>10} {count:>16,} {files:>10,}{'  out of range' if bad else ''}"
    if len(totals) > len(some):
        yield f"and {amount(len(totals) - len(some), 'more value')}"


def _files(evidence: Evidence, listed: str | None) -> Iterator[str]:
    numbers = listed_rows(evidence, listed or "bad")
    if listed is None:
        numbers = numbers[np.argsort(-evidence.out_of_range[numbers], kind="stable")[:_MOST_FILES]]
    for rows in row_batches(evidence, numbers):
        yield from (_file(row, None if listed else 8) for row in rows)


def _file(row: Row, most: int | None) -> str:
    if row.error:
        return f"{row.path}: {row.error}"
    return f"{row.path}: {row.out_of_range:,} out of range; values {first_few(row.values, most or len(row.values))}"
