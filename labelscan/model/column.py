"""A column of few distinct Python objects."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from labelscan.model.values import Flags, Integers

Item = TypeVar("Item", bound=Hashable, covariant=True)
Each = TypeVar("Each", bound=Hashable)


@dataclass(frozen=True)
class Column(Generic[Item]):
    """Row i holds `table[ids[i]]`, and every item of the table occurs in some row."""

    table: Sequence[Item]
    ids: Integers

    @staticmethod
    def of(items: Iterable[Each]) -> "Column[Each]":
        index: dict[Each, int] = {}
        ids = np.array([index.setdefault(item, len(index)) for item in items], np.int32)
        return Column(list(index), ids)

    @staticmethod
    def filled(item: Each, rows: int) -> "Column[Each]":
        return Column([item] if rows else [], np.zeros(rows, np.int32))

    @staticmethod
    def concatenate(columns: "Sequence[Column[Each]]") -> "Column[Each]":
        index: dict[Each, int] = {}
        parts = [np.empty(0, np.int32)]
        for column in columns:
            joined = np.array([index.setdefault(item, len(index)) for item in column.table], np.int32)
            parts.append(joined[column.ids])
        return Column(list(index), np.concatenate(parts))

    def __getitem__(self, row: int) -> Item:
        return self.table[int(self.ids[row])]

    def tolist(self) -> list[Item]:
        return list(map(self.table.__getitem__, self.ids.tolist()))

    def take(self, rows: Integers) -> "Column[Item]":
        ids = self.ids[rows]
        used = np.bincount(ids, minlength=len(self.table)) > 0
        table = [self.table[i] for i in np.flatnonzero(used).tolist()]
        return Column(table, (np.cumsum(used, dtype=np.int32) - 1)[ids])

    def ordered(self) -> "Column[Item]":
        """With its table in the order of the first rows."""
        if len(self.table) < 2:
            return self
        first_rows = np.full(len(self.table), len(self.ids))
        np.minimum.at(first_rows, self.ids, np.arange(len(self.ids)))
        order = np.argsort(first_rows)
        return Column([self.table[at] for at in order.tolist()], np.argsort(order).astype(np.int32)[self.ids])

    def map(self, function: Callable[[Item], object], dtype: type | None = None) -> NDArray[Any]:
        """Each row's result. The function runs once for each distinct item."""
        return np.array(list(map(function, self.table)), dtype)[self.ids]

    def where(self, test: Callable[[Item], object]) -> Flags:
        return self.map(lambda item: bool(test(item)), bool)

    def converted(self, function: Callable[[Item], Each]) -> "Column[Each]":
        merged = Column.of(map(function, self.table))
        return Column(merged.table, merged.ids[self.ids])
