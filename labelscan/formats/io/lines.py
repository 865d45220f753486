"""Text files, line by line and without loss."""

import io
from collections.abc import Iterator
from functools import partial
from itertools import chain

from labelscan.common.errors import UnreadableError
from labelscan.formats.base import Source

MAX_LINE_CHARACTERS = 16 << 20
_STEP = 1 << 16
MARK = "\ufeff"


def open_text(source: Source) -> io.TextIOWrapper:
    return io.TextIOWrapper(source.open(), "utf-8", "surrogateescape", newline="")


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def read_lines(source: Source) -> Iterator[str]:
    """With their line ends, and the first with its byte-order mark."""
    return chain.from_iterable(map(partial(io.StringIO, newline=""), _stretches(source)))


def _stretches(source: Source) -> Iterator[str]:
    """Of whole lines."""
    with open_text(source) as file:
        while text := file.read(_STEP):
            if len(rest := file.readline(MAX_LINE_CHARACTERS)) == MAX_LINE_CHARACTERS:
                raise UnreadableError(f"a line is longer than {MAX_LINE_CHARACTERS >> 20} MiB, the limit")
            if "\0" in (text := text + rest):
                raise UnreadableError("damaged: there are zero bytes in the text")
            yield text
