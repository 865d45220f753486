"""Questions about some files of a census, answered without Python work for each file."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from labelscan.census import Census
from labelscan.spec import Spec
from labelscan.totals import Totals
from labelscan.traits import Traits
from labelscan.values import Flags, Integers, Kind, Value


def is_mask(traits: Traits) -> bool:
    """Whether a sample is one picture or volume, as opposed to a table or a shard."""
    return traits.unit in ("pixel", "voxel") and traits.format != "tfrecord"


def masks(census: Census) -> Flags:
    return census.traits.where(is_mask) & census.shapes.where(lambda shape: shape and len(shape) > 1)


def files_with(census: Census, entries: Flags) -> Flags:
    """Which files own one of the chosen entries."""
    found = np.zeros(len(census), bool)
    filled = census.offsets[:-1] < census.offsets[1:]
    found[filled] = np.logical_or.reduceat(entries, census.offsets[:-1][filled])
    return found


def files_holding(census: Census, values: Collection[int]) -> Flags:
    present = np.intersect1d(census.totals.wholes().values, [one for one in values if abs(one) < 2**63])
    if not len(present):
        return np.zeros(len(census), bool)
    return files_with(census, _among(census.values, present.astype(np.int64)) & (census.kinds == 0))


def _among(values: Integers, wanted: Integers) -> Flags:
    """As np.isin, which takes several times as long for the few small values that are usual here."""
    lowest, highest = int(wanted[0]), int(wanted[-1])
    if lowest == highest:
        return np.asarray(values == lowest)
    if lowest < 0 or highest >= 1 << 16:
        return np.isin(values, wanted)
    table = np.zeros(highest + 2, bool)
    table[wanted] = True
    return table.take(values, mode="clip") & (values >= 0)


def entries_of(census: Census, value: Value) -> Flags:
    """Which entries hold this number, which may be nan."""
    number = float(value)
    if number.is_integer() and abs(number) < 2**63:
        return census.entries_among([int(value)])
    floats = census.values.astype(np.int64).view(np.float64)
    return np.asarray((np.isnan(floats) if math.isnan(number) else floats == number) & is_float(census.kinds))


def is_float(kinds: Integers | np.typing.NDArray[np.uint8]) -> Flags:
    return np.asarray(kinds == Kind.FLOAT.value)


def part(census: Census, rows: Flags) -> Census:
    return census if rows.all() else census.take(np.flatnonzero(rows))


def whole_totals(census: Census, rows: Flags) -> Totals:
    """The whole values of some files. Sums whichever are fewer, those files or the others."""
    if 2 * np.count_nonzero(rows) <= len(rows):
        return part(census, rows).totals.wholes()
    everything = census.totals.wholes()
    if rows.all():
        return everything
    others = part(census, ~rows).totals.wholes()
    at = np.searchsorted(everything.values, others.values)
    everything.counts[at] -= others.counts
    everything.files[at] -= others.files
    return everything.take(everything.files > 0)


def folders(census: Census) -> Integers:
    """A number for each file's folder."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(path[: path.rfind("/") + 1], len(numbers)) for path in census.paths])


def with_neighbours(folder_numbers: Integers, rows: Flags) -> Flags:
    """Every file that shares a folder with one of `rows`."""
    return np.asarray(np.bincount(folder_numbers, rows)[folder_numbers] > 0)


@dataclass(frozen=True)
class Found:
    """The whole values of some files, ascending."""

    counts: dict[int, int]
    files: dict[int, int]
    file_count: int
    complete: bool  # False where a file has more values than the census lists

    @staticmethod
    def of(census: Census, rows: Flags) -> "Found":
        totals = whole_totals(census, rows)
        values = totals.values.tolist()
        counts = dict(zip(values, totals.counts.tolist(), strict=True))
        files = dict(zip(values, totals.files.tolist(), strict=True))
        others = [other for other in census.others.take(np.flatnonzero(rows)).table if other]
        for other in others:
            for value in (other.lowest, other.highest):
                if isinstance(value, int):
                    counts.setdefault(value, max(1, other.count // len(values or [0])))
                    files.setdefault(value, 1)
        return Found(dict(sorted(counts.items())), files, int(np.count_nonzero(rows)), not others)

    def bad(self, spec: Spec) -> list[int]:
        classes, ignore = spec.stored_classes, spec.stored_ignore
        return [value for value in self.counts if value not in classes and value not in ignore]

    def without(self, values: Collection[int]) -> list[int]:
        return [value for value in self.counts if value not in values]
