"""Prints a report, and turns it into an exit status."""

import io
import sys

from labelscan.output import write_report
from labelscan.report import Report


def deliver(
    report: Report,
    format: str = "text",
    output: str | None = None,
    listed: str | None = None,
    strict: bool = False,
) -> int:
    if output in (None, "-"):
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        write_report(report, format, sys.stdout, listed)
    else:
        with open(str(output), "w", encoding="utf-8", errors="backslashreplace") as stream:
            write_report(report, format, stream, listed)
    return int(not report.ok or (strict and bool(report.findings)))
