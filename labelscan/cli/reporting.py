"""Prints a report, and turns it into an exit status."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import TextIO

import click

from labelscan.common import UsageError, printable
from labelscan.formats.registry import MASK_SUFFIXES, SHARD_SUFFIXES
from labelscan.output.overview import verdict
from labelscan.results import Result

_LABEL_SUFFIXES = MASK_SUFFIXES + SHARD_SUFFIXES  # No report is named so.


def check_output(context: click.Context, option: click.Parameter, output: str | None) -> str | None:
    """Refuses a hopeless --output before the scan, which may be long."""
    if output is None or output == "-":
        return None
    if os.path.isdir(output):
        raise UsageError(f"--output {output}: {os.strerror(errno.EISDIR)}")
    folder = os.path.dirname(output) or "."
    if not output or not os.path.isdir(folder):
        raise UsageError(f"--output {output}: {os.strerror(errno.ENOENT)}")
    if not os.access(output if os.path.exists(output) else folder, os.W_OK):
        raise UsageError(f"--output {output}: {os.strerror(errno.EACCES)}")
    # `--output masks/*.png` would spare the scan the first mask, and then overwrite it.
    if _is_named_like_labels(output) or _is_named_like_labels(os.path.realpath(output)):
        raise UsageError(f"--output {output} is named like a label file; choose another name")
    return output


def deliver(
    report: Result, format: str = "text", output: str | None = None, listed: str | None = None
) -> int:
    if output is not None and _was_read(output, report):
        raise UsageError(f"--output {output} would overwrite a file that was scanned; choose another name")
    with _opened(output, format) as stream:
        import_module(f"labelscan.output.{format}").write(report, stream, listed)
    if output is not None and sys.stderr.isatty():
        click.echo(printable(f"{': '.join(verdict(report))}. The report is in {output}"), err=True)
    return int(not report.ok)


def _was_read(output: str, report: Result) -> bool:
    if not os.path.isfile(output):
        return False
    target, evidence = os.stat(output), report.evidence
    paths = set(evidence.census.files())
    if target.st_nlink == 1:  # check_output has seen its only name, which saves a million stats.
        paths = {path for path in paths if not _is_named_like_labels(path)}
    for path in filter(None, [evidence.spec.file, *paths]):
        with suppress(OSError):
            if os.path.samestat(os.stat(path), target):
                return True
    return False


def _is_named_like_labels(path: str) -> bool:
    return path.lower().endswith(_LABEL_SUFFIXES)


@contextmanager
def _opened(output: str | None, format: str) -> Iterator[TextIO]:
    if output is not None:
        with open(output, "w", encoding="utf-8", errors="backslashreplace") as stream:
            yield stream
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Only text is for the terminal, with whatever encoding that has.
        sys.stdout.reconfigure(encoding=None if format == "text" else "utf-8", errors="backslashreplace")
    yield sys.stdout
