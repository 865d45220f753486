"""A dataset's distinct values, summed over its files."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labelscan.model.values import Flags, Integers, Kind, Value, ascending_order, decode_values

_SMALL_VALUES = 1 << 16  # Whole values below this are summed in a table, without sorting.
_ENTRIES_PER_STEP = 1 << 20


@dataclass(frozen=True, eq=False)
class Totals:
    """One row for each distinct value, ascending."""

    kinds: NDArray[np.uint8]
    values: NDArray[np.int64]
    counts: NDArray[np.int64]
    files: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Integers | Flags | slice) -> "Totals":
        return Totals(self.kinds[rows], self.values[rows], self.counts[rows], self.files[rows])

    def wholes(self) -> "Totals":
        return self.take(self.kinds == Kind.WHOLE)

    def decoded(self) -> list[Value]:
        return decode_values(self.kinds, self.values)


def sum_by_value(kinds: NDArray[np.uint8], values: Integers, counts: Integers) -> Totals:
    small_counts = np.zeros(_SMALL_VALUES, np.int64)
    small_files = np.zeros(_SMALL_VALUES, np.int64)
    rest = []
    for start in range(0, len(values), _ENTRIES_PER_STEP):
        step = slice(start, start + _ENTRIES_PER_STEP)
        some_values, some_counts = values[step].astype(np.int64), counts[step].astype(np.int64)
        large = (kinds[step] != Kind.WHOLE) | (some_values.view(np.uint64) >= _SMALL_VALUES)
        if large.any():
            files = np.ones(np.count_nonzero(large), np.int64)
            rest.append(_joined([Totals(kinds[step][large], some_values[large], some_counts[large], files)]))
            some_values, some_counts = some_values[~large], some_counts[~large]
        np.add.at(small_counts, some_values, some_counts)
        small_files += np.bincount(some_values, minlength=_SMALL_VALUES)
    found = np.flatnonzero(small_files).astype(np.int64)
    totals = Totals(np.zeros(len(found), np.uint8), found, small_counts[found], small_files[found])
    return _joined([totals, *rest]) if rest else totals


def _joined(parts: list[Totals]) -> Totals:
    rows = Totals(
        np.concatenate([part.kinds for part in parts]),
        np.concatenate([part.values for part in parts]),
        np.concatenate([part.counts for part in parts]),
        np.concatenate([part.files for part in parts]),
    )
    rows = rows.take(np.lexsort((rows.values, rows.kinds)))
    first = np.flatnonzero(np.r_[True, (np.diff(rows.values) != 0) | (np.diff(rows.kinds) != 0)])
    counts, files = np.add.reduceat(rows.counts, first), np.add.reduceat(rows.files, first)
    joined = Totals(rows.kinds[first], rows.values[first], counts, files)
    return joined.take(ascending_order(joined.kinds, joined.values))
