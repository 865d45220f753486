"""One module for each output format, with `write(report, stream, listed)`."""

from importlib import import_module
from typing import TextIO

from labelscan.report import Report

FORMATS = ("text", "json", "csv")


def write_report(report: Report, format: str, stream: TextIO, listed: str | None) -> None:
    """`listed` is "all", "bad", "none", or None for the format's own choice of files."""
    import_module(f"labelscan.output.{format}").write(report, stream, listed)
