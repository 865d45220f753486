"""What a reader and a rewriter are given."""

import errno
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from numpy.typing import NDArray

from labelscan.common.errors import UnreadableError, UsageError
from labelscan.model.values import Value
from labelscan.storage.source import Source as Source

Piece = TypeVar("Piece")

BLOCK_BYTES = 1 << 18  # A block of this size is still in the cache when it is counted.


@contextmanager
def refusing(cause: str) -> Iterator[None]:
    """Names the cause of a library's failure, since libraries raise anything at all on a damaged file."""
    try:
        yield
    except (UnreadableError, UsageError, MemoryError):
        raise
    except Exception as error:
        number = getattr(error, "errno", None)
        if number not in (None, errno.EINVAL):  # EINVAL is a seek to a damaged offset; others are the disk's.
            raise
        from_codec = isinstance(error, RuntimeError | OSError) and not number
        raise UnreadableError(f"{cause}: {error}" if from_codec else cause) from None


@dataclass(frozen=True)
class Outlook:
    """What a rewrite of one file can hold, and what it will be called."""

    suffix: str | None = None  # Of the new file, where the format changes
    limits: tuple[int, int] | None = None  # Lowest and highest label, where the traits do not tell


class Sink(Protocol):
    """Takes one sample's labels, in blocks of bounded size. Any call may raise to stop the read."""

    def add(self, labels: NDArray[Any]) -> None:
        """Bool, integers or floats, in any layout and byte order."""

    def add_colours(self, pixels: NDArray[Any]) -> None:
        """uint8 or uint16, with grey and alpha, RGB or RGBA on the last axis."""

    def add_repeated(self, pixel: NDArray[Any], count: int) -> None:
        """One value, or one colour's channels, `count` times."""

    def spread(self, read_piece: Callable[[Piece, "Sink"], None], pieces: Iterable[Piece]) -> None:
        """Calls `read_piece` for each piece, on as many cores as are idle. `pieces` advances under a lock."""


class Change(Protocol):
    """A rewrite of label values. The plan has checked that its results fit the stored type."""

    @property
    def takes_colours(self) -> bool:
        """Whether the file's pixels are colours, which become one channel of indices."""

    @property
    def palette_order(self) -> Mapping[int, int]:
        """Where a palette's colours decide the new indices: the old entry that each new one takes."""

    def apply(self, labels: NDArray[Any]) -> NDArray[Any]:
        """The new labels, with the same shape, dtype and byte order."""

    def apply_colours(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """The index of each pixel, without the last axis: uint8 if all of the change's fit, else uint16."""

    def apply_value(self, value: Value) -> Value:
        """One new value, for metadata that names a label and for text."""

    def apply_nodata(self, value: Value) -> Value:
        """What a nodata tag becomes. It never comes to name a class."""
