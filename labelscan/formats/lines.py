"""Text files, line by line and without loss."""

import io
from collections.abc import Iterator

from labelscan.errors import UnreadableError
from labelscan.formats.base import Source

MAX_LINE_CHARACTERS = 16 << 20
MARK = "\ufeff"


def open_text(source: Source) -> io.TextIOWrapper:
    return io.TextIOWrapper(source.open(), "utf-8", "surrogateescape", newline="")


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def read_lines(source: Source) -> Iterator[str]:
    """With their line ends, and the first with its byte-order mark."""
    with open_text(source) as file:
        while line := file.readline(MAX_LINE_CHARACTERS):
            if len(line) == MAX_LINE_CHARACTERS:
                raise UnreadableError(f"a line is longer than {MAX_LINE_CHARACTERS >> 20} MiB, the limit")
            if "\0" in line:
                raise UnreadableError("damaged: there are zero bytes in the text")
            yield line
