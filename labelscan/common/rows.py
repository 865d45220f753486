"""A sequence whose items are made when asked for, as a million objects would outweigh their columns."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

Made = TypeVar("Made")


class LazyRows(Sequence[Made]):
    def __init__(self, make: Callable[[int], Made], rows: Any) -> None:
        self._make, self._rows = make, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        rows = self._rows[index]
        return list(LazyRows(self._make, rows)) if isinstance(index, slice) else self._make(int(rows))
