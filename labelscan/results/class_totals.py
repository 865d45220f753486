"""The values of a dataset and of each split, as a loader yields them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from labelscan.model import Flags, Kind, Totals, ascending_order, sum_by_value
from labelscan.results.evidence import Evidence

_SPLIT_ORDER = {"train": 0, "val": 1, "test": 2}


@dataclass(frozen=True, eq=False)
class ClassTotals:
    """Leaves out the `other` values of files with too many to keep."""

    overall: Totals
    bad: Flags  # Which rows of `overall` are out of range
    splits: dict[str, Totals]

    def partial_splits(self) -> list[str]:
        """The splits, unless one of them is the whole dataset."""
        return [name for name, totals in self.splits.items() if totals is not self.overall]

    def most_telling(self, most: int) -> NDArray[np.intp]:
        """Ascending rows of `overall`: the commonest, with at least half the room for those out of range."""
        bad, good = self._commonest_first
        bad = bad[: max(most - len(good), (most + 1) // 2)]
        return np.sort(np.concatenate([bad, good[: most - len(bad)]]))

    def split_counts(self, split: str, rows: NDArray[np.intp]) -> list[int]:
        """How often the values in these rows of `overall` occur in one split."""
        wanted, totals = self.overall.take(rows), self.splits[split]
        near = totals.take(np.isin(totals.values, wanted.values))
        counts = dict(zip(_keys(near), near.counts.tolist(), strict=True))
        return [counts.get(key, 0) for key in _keys(wanted)]

    @cached_property
    def _commonest_first(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows out of range, and the rows in range."""
        rows = np.argsort(-self.overall.counts, kind="stable")
        return rows[self.bad[rows]], rows[~self.bad[rows]]


def class_totals(evidence: Evidence) -> ClassTotals:
    splits = evidence.splits
    overall = _sum_of_files(evidence, None)
    by_split = {}
    for name in sorted(filter(None, splits.table), key=lambda name: (_SPLIT_ORDER.get(name, 3), name)):
        files = splits.ids == splits.table.index(name)
        by_split[name] = overall if files.all() else _sum_of_files(evidence, files)
    stored_bad = evidence.census.totals.take(evidence.bad_totals)
    if not evidence.spec.reduce_zero_label:
        return ClassTotals(overall, evidence.bad_totals, by_split)
    loaded_bad = evidence.spec.as_loaded(stored_bad.kinds, stored_bad.values)[stored_bad.kinds == Kind.WHOLE]
    bad = np.where(
        overall.kinds == Kind.WHOLE,
        np.isin(overall.values, loaded_bad),
        ~evidence.spec.in_range(overall.kinds, overall.values),
    )
    return ClassTotals(overall, bad, by_split)


def _sum_of_files(evidence: Evidence, files: Flags | None) -> Totals:
    census = evidence.census
    if files is None:
        stored = census.totals
    else:
        entries = np.repeat(files, census.distinct)
        stored = sum_by_value(census.kinds[entries], census.values[entries], census.counts[entries])
    return _as_loaded(evidence, stored, files) if evidence.spec.reduce_zero_label else stored


def _as_loaded(evidence: Evidence, stored: Totals, files: Flags | None) -> Totals:
    """Stored values that load as one, such as 0 and 255, share a row, in which a file counts once."""
    census = evidence.census
    values = evidence.spec.as_loaded(stored.kinds, stored.values).astype(np.int64)
    loaded = Totals(stored.kinds, values, stored.counts.copy(), stored.files.copy())
    whole = stored.kinds == Kind.WHOLE
    kept = np.ones(len(stored), bool)
    distinct, sources = np.unique(values[whole], return_counts=True)
    for value in distinct[sources > 1]:
        rows = np.flatnonzero(whole & (values == value))
        holders = census.count_per_file(census.entries_among(stored.values[rows].tolist())) > 0
        loaded.counts[rows[0]] = stored.counts[rows].sum()
        loaded.files[rows[0]] = np.count_nonzero(holders if files is None else holders & files)
        kept[rows[1:]] = False
    loaded = loaded.take(kept)
    return loaded.take(ascending_order(loaded.kinds, loaded.values))


def _keys(totals: Totals) -> list[tuple[int, int]]:
    return list(zip(totals.kinds.tolist(), totals.values.tolist(), strict=True))
