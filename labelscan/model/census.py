"""The census: each sample's distinct values and counts, as columns. It does not depend on any spec."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan import _cpu
from labelscan.model.column import Column
from labelscan.model.decoders import DecoderName
from labelscan.model.totals import Totals, sum_by_value
from labelscan.model.traits import UNKNOWN, Header, Shape, Traits
from labelscan.model.values import NO_COUNTS, Counts, Flags, Integers, Kind, Other

MEMBER_SEPARATOR = "::"
_ROWS_PER_STEP = 1 << 14  # Bounds the temporary arrays.
_MOST_RANGES = 12  # Comparing with a few ranges of values is several times as quick as np.isin.


@dataclass(frozen=True)
class Sample:
    """One row of a census."""

    path: str
    header: Header = UNKNOWN
    counts: Counts = NO_COUNTS
    error: str | None = None


@dataclass(frozen=True, eq=False)
class Census:
    """Row i owns the entries `offsets[i]:offsets[i + 1]` of `kinds`, `values` and `counts`.

    `values` and `counts` are int32 where they fit and int64 otherwise, so widen them before multiplying.
    An unreadable sample has an error and no entries.
    """

    paths: list[str]
    offsets: Integers
    kinds: NDArray[np.uint8]
    values: Integers
    counts: Integers
    runs: Integers
    shapes: Column[Shape | None]
    traits: Column[Traits]
    others: Column[Other | None]
    errors: Column[str | None]
    decoders: Column[DecoderName]

    @staticmethod
    def of(samples: Sequence[Sample]) -> "Census":
        counted = [sample.counts for sample in samples]
        return Census(
            paths=[sample.path for sample in samples],
            offsets=_offsets(np.array([len(one.values) for one in counted], np.int64)),
            kinds=np.concatenate([one.kinds for one in (NO_COUNTS, *counted)]),
            values=narrowed(np.concatenate([one.values for one in (NO_COUNTS, *counted)])),
            counts=narrowed(np.concatenate([one.counts for one in (NO_COUNTS, *counted)])),
            runs=np.array([one.runs for one in counted], np.int64),
            shapes=Column.of(sample.header.shape for sample in samples),
            traits=Column.of(sample.header.traits for sample in samples),
            others=Column.of(one.other for one in counted),
            errors=Column.of(sample.error for sample in samples),
            decoders=Column.filled("general", len(samples)),
        )

    @staticmethod
    def concatenate(parts: Sequence["Census"]) -> "Census":
        parts = [part for part in parts if len(part)]
        if len(parts) <= 1:
            return parts[0] if parts else Census.of([])
        return Census(
            paths=list(chain.from_iterable(part.paths for part in parts)),
            offsets=_offsets(np.concatenate([np.diff(part.offsets) for part in parts])),
            kinds=np.concatenate([part.kinds for part in parts]),
            values=np.concatenate([part.values for part in parts]),
            counts=np.concatenate([part.counts for part in parts]),
            runs=np.concatenate([part.runs for part in parts]),
            shapes=Column.concatenate([part.shapes for part in parts]),
            traits=Column.concatenate([part.traits for part in parts]),
            others=Column.concatenate([part.others for part in parts]),
            errors=Column.concatenate([part.errors for part in parts]),
            decoders=Column.concatenate([part.decoders for part in parts]),
        )

    @staticmethod
    def gather(parts: Sequence["Census"], rows: Integers, paths: list[str]) -> "Census":
        """As `concatenate(parts).take(rows)`, which has these `paths`, but copies the entries only once."""
        offsets, runs = parts[0].offsets, parts[0].runs
        if len(parts) > 1:
            offsets = _offsets(np.concatenate([np.diff(part.offsets) for part in parts]))
            runs = np.concatenate([part.runs for part in parts])
        starts = offsets[rows]
        sizes = offsets[rows + 1] - starts
        return Census(
            paths=paths,
            offsets=_offsets(sizes),
            kinds=gather_stretches([part.kinds for part in parts], starts, sizes),
            values=gather_stretches([part.values for part in parts], starts, sizes),
            counts=gather_stretches([part.counts for part in parts], starts, sizes),
            runs=runs[rows],
            shapes=Column.gather([part.shapes for part in parts], rows),
            traits=Column.gather([part.traits for part in parts], rows),
            others=Column.gather([part.others for part in parts], rows),
            errors=Column.gather([part.errors for part in parts], rows),
            decoders=Column.gather([part.decoders for part in parts], rows),
        )

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, row: int) -> Sample:
        own = slice(self.offsets[row], self.offsets[row + 1])
        counts = Counts(
            self.kinds[own], self.values[own], self.counts[own], self.others[row], int(self.runs[row])
        )
        return Sample(self.paths[row], Header(self.shapes[row], self.traits[row]), counts, self.errors[row])

    def take(self, rows: Integers) -> "Census":
        """The census of the given row numbers, in that order."""
        return Census.gather([self], rows, self.paths_at(rows))

    def sorted_by_path(self) -> "Census":
        if all(map(operator.le, self.paths, islice(self.paths, 1, None))):
            return self
        return self.take(np.argsort(np.array(self.paths, object), kind="stable"))

    def paths_at(self, rows: Integers | Flags) -> list[str]:
        numbers = np.flatnonzero(rows) if rows.dtype == bool else rows
        return list(map(self.paths.__getitem__, numbers.tolist()))

    def count_per_file(self, chosen: Flags | None = None) -> NDArray[np.int64]:
        """Each file's total over the chosen entries, or over all. Leaves out `others`."""
        sums = np.zeros(len(self), np.int64)
        for step, own in _steps(self.offsets):
            if chosen is not None and not chosen[own].any():
                continue
            counts = self.counts[own] if chosen is None else self.counts[own] * chosen[own]
            starts = self.offsets[step]
            filled = starts < self.offsets[step.start + 1 : step.stop + 1]
            sums[step][filled] = np.add.reduceat(counts, starts[filled] - own.start, dtype=np.int64)
        return sums

    def entries_among(self, wholes: Sequence[int]) -> Flags:
        """Which entries hold one of these whole numbers."""
        wanted = set(wholes)
        firsts = sorted(value for value in wanted if value - 1 not in wanted)
        lasts = sorted(value for value in wanted if value + 1 not in wanted)
        found = np.zeros(len(self.values), bool)
        for _, own in _steps(self.offsets):
            values = self.values[own]
            if len(firsts) > _MOST_RANGES:
                found[own] = np.isin(values, wholes)
            else:
                for first, last in zip(firsts, lasts, strict=True):
                    found[own] |= (values >= first) & (values <= last)
            found[own] &= self.kinds[own] == Kind.WHOLE.value
        return found

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        """How many labels each file has."""
        spilled = np.array([other.count if other else 0 for other in self.others.table], np.int64)
        return self.count_per_file() + spilled[self.others.ids]

    @cached_property
    def unreadable(self) -> Flags:
        return self.errors.where(lambda error: error is not None)

    @cached_property
    def totals(self) -> Totals:
        return sum_by_value(self.kinds, self.values, self.counts)


def narrowed(numbers: Integers) -> Integers:
    """As int32 where they fit, which nearly halves a census."""
    narrow = numbers.astype(np.int32)
    return narrow if np.array_equal(narrow, numbers) else numbers


def gather_stretches(sources: list[NDArray[Any]], starts: Integers, sizes: Integers) -> NDArray[Any]:
    """Joins stretches of the sources, as laid end to end. Each stretch lies within one source."""
    joined = np.empty(sizes.sum(), np.result_type(*sources))
    _cpu.gather([np.ascontiguousarray(source, joined.dtype) for source in sources], starts, sizes, joined)
    return joined


def _offsets(sizes: Integers) -> Integers:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def _steps(offsets: Integers) -> Iterator[tuple[slice, slice]]:
    """Stretches of rows, each with the stretch of entries it owns."""
    rows = len(offsets) - 1
    for start in range(0, rows, _ROWS_PER_STEP):
        stop = min(start + _ROWS_PER_STEP, rows)
        yield slice(start, stop), slice(int(offsets[start]), int(offsets[stop]))
