"""The forms of a report. Each has `write(report, stream, listed)`, and one for a comparison.

`listed` is "all", "bad", "none", or None for the form's own choice of files.
"""

import os
from collections.abc import Callable
from importlib import import_module
from typing import Any, TextIO

from labelscan.common import UsageError

_SUFFIXES = {"text": ".txt", "json": ".json", "csv": ".csv", "html": ".html", "markdown": ".md"}
FORMS = tuple(_SUFFIXES)


def writer_of(format: str, is_diff: bool) -> Callable[[Any, TextIO, str | None], None]:
    has_own = format in ("html", "markdown")
    module = import_module(f"{__name__}.{'diffs' if is_diff and not has_own else format}")
    name = "write" if not is_diff else "write_diff" if has_own else f"write_{format}"
    writer: Callable[[Any, TextIO, str | None], None] = getattr(module, name)
    return writer


def write_file(
    report: Any, is_diff: bool, path: str, format: str | None = None, listed: str | None = None
) -> None:
    """Without a format, the suffix gives it."""
    suffix = os.path.splitext(path)[1].lower()
    format = format or next((name for name, own in _SUFFIXES.items() if own == suffix), None)
    if format is None:
        raise UsageError(f"{path}: the name of a report must end in {', '.join(_SUFFIXES.values())}")
    writer = writer_of(format, is_diff)
    with open(path, "w", encoding="utf-8", errors="backslashreplace") as stream:
        writer(report, stream, listed)
