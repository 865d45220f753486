"""Writes a report to a file, but never over labels."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from labelscan.common import UsageError
from labelscan.formats.registry import MASK_SUFFIXES, SHARD_SUFFIXES
from labelscan.output import write_file
from labelscan.results import Result

if TYPE_CHECKING:
    from labelscan.comparing import Diff

_LABEL_SUFFIXES = MASK_SUFFIXES + SHARD_SUFFIXES  # No report is named so.


def check_name(path: str) -> None:
    """`--output masks/*.png` would spare the scan the first mask, and then overwrite it."""
    if _is_named_like_labels(path) or _is_named_like_labels(os.path.realpath(path)):
        raise UsageError(f"--output {path} is named like a label file; choose another name")


def write_report(
    report: "Result | Diff", path: str, format: str | None = None, listed: str | None = None
) -> None:
    check_name(path)
    if os.path.isfile(path) and _is_among(path, _files_read(report)):
        raise UsageError(f"--output {path} would overwrite a file that was scanned; choose another name")
    write_file(report, not isinstance(report, Result), path, format, listed)


def _files_read(report: "Result | Diff") -> Iterable[str]:
    if isinstance(report, Result):
        return {*report.evidence.census.files(), report.evidence.spec.file or ""}
    return {*report.paths[0], *report.paths[1], report.spec.file or ""}


def _is_among(path: str, files: Iterable[str]) -> bool:
    target = os.stat(path)
    for file in files:
        # `check_name` has seen a file's only name, which saves a million stats.
        if target.st_nlink > 1 or not _is_named_like_labels(file):
            with suppress(OSError):
                if os.path.samestat(os.stat(file), target):
                    return True
    return False


def _is_named_like_labels(path: str) -> bool:
    return path.lower().endswith(_LABEL_SUFFIXES)
