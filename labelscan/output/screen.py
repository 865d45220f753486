"""Fits text to a terminal, and keeps users' text from driving it."""

import os
import re
import shlex
import textwrap
import unicodedata
from collections.abc import Iterable

from labelscan.phrases import printable

COLUMNS = 80
_CUT = "..."
_GLUE = "\N{NO-BREAK SPACE}"  # `printable` spells out any that the text had.
_OPTION_AND_VALUE = re.compile(r"(--[a-z-]+) (?=\S)")


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(one) in "WF" else 1 for one in text)


def height(lines: Iterable[str]) -> int:
    """In rows, as the terminal folds long lines."""
    return sum(max(1, -(-width(line) // COLUMNS)) for line in lines)


def cut_end(text: str, columns: int) -> str:
    if width(text) <= columns:
        return text
    kept = text[: max(0, columns - len(_CUT))]
    while kept and width(kept + _CUT) > columns:
        kept = kept[:-1]
    return kept + _CUT


def cut_start(text: str, columns: int) -> str:
    """For a path, whose end says most."""
    return cut_end(text[::-1], columns)[::-1]


def wrapped(text: str, most_rows: int | None = None) -> list[str]:
    """A paragraph with a hanging indent. With `most_rows`, it is cut to fit them."""
    words = _OPTION_AND_VALUE.sub(rf"\1{_GLUE}", printable(text)).split(" ")
    if most_rows:
        words = [cut_start(word, COLUMNS - 2) for word in words[: most_rows * COLUMNS]]
    lines = textwrap.wrap(
        " ".join(words), COLUMNS, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    lines = [line.replace(_GLUE, " ") for line in lines]
    if most_rows is None:
        return lines
    if len(lines) > most_rows:
        lines[most_rows - 1 :] = [f"{lines[most_rows - 1]} {lines[most_rows].lstrip()}{_CUT}"]
    return [cut_end(line, COLUMNS) for line in lines]


def pasteable(command: str) -> str:
    """The same shell command without control characters, which go into $'...' quotes as bytes."""
    if command.isprintable():
        return command
    return " ".join(map(_quoted, shlex.split(command)))


def _quoted(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    spelled = (
        one
        if one.isprintable() and one not in "'\\"
        else "".join(f"\\{byte:03o}" for byte in os.fsencode(one))
        for one in word
    )
    return f"$'{''.join(spelled)}'"
