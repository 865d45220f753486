"""Finds the numbering that explains the bad values, and the files that use it."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from labelscan.census import Census
from labelscan.checks.diagnosis.columns import Found, files_holding, folders, with_neighbours
from labelscan.checks.diagnosis.numbering import Numbering, Question, is_mostly_kept, numberings
from labelscan.checks.diagnosis.rarity import odd_values
from labelscan.spec import VOID, Spec
from labelscan.values import Flags, Integers


class Extent(Enum):
    DATASET = auto()
    FOLDERS = auto()  # Those with bad values
    FILES = auto()  # Only those with bad values


@dataclass(frozen=True)
class Match:
    numbering: Numbering
    rows: Flags  # The files to convert
    unsure: int  # How many others could be in either numbering
    everywhere: bool  # No file uses another numbering.


class Search:
    """Tries the whole pool of files first, then parts of it, each also without its odd files."""

    def __init__(self, census: Census, spec: Spec, pool: Flags) -> None:
        self._census, self._spec, self._pool = census, spec, pool
        self._found: dict[bytes, Found] = {}
        self._holders: dict[frozenset[int], Flags] = {}
        self.found = self._found_in(pool)
        self._bad = set(self.found.bad(spec))

    def match(self, fills: set[int], voids: set[int], strays: set[int]) -> Match | None:
        """`fills` are no classes. `voids` and `strays` may be, so they are set aside only if that helps."""
        # With nothing else wrong, a loose fit is more likely chance than a cause.
        wary = self._bad <= fills | voids | strays
        options = (fills, fills | strays, fills | voids, fills | voids | strays)
        asides = [aside for aside in dict.fromkeys(map(frozenset, options)) if self._bad - aside]
        for extent in Extent:
            for aside in asides:
                if match := self._match_within(extent, aside, wary):
                    return match
        return None

    def holding(self, values: set[int] | frozenset[int]) -> Flags:
        key = frozenset(values) & self.found.counts.keys()
        if (key := frozenset(key)) not in self._holders:
            self._holders[key] = files_holding(self._census, key) & self._pool
        return self._holders[key]

    def _found_in(self, rows: Flags) -> Found:
        if (key := rows.tobytes()) not in self._found:
            self._found[key] = Found.of(self._census, rows)
        return self._found[key]

    @cached_property
    def _folders(self) -> Integers:
        return folders(self._census)

    def _scopes(self, extent: Extent, suspects: Flags) -> Iterator[tuple[Flags, Flags]]:
        """The files to judge by, each time with the odd files that were left out."""
        scope = self._pool if extent is Extent.DATASET else suspects
        if extent is Extent.FOLDERS:
            scope = with_neighbours(self._folders, suspects) & self._pool
        if extent is not Extent.DATASET and np.array_equal(scope, self._pool):
            return
        yield scope, np.zeros_like(scope)
        odd = self.holding(set(odd_values(self._found_in(scope), self._spec))) & scope
        if 0 < np.count_nonzero(odd) <= max(1, np.count_nonzero(scope) // 10):
            yield scope & ~odd, odd

    def _match_within(self, extent: Extent, aside: frozenset[int], wary: bool) -> Match | None:
        suspects = self.holding(self._bad - aside)
        for scope, odd in self._scopes(extent, suspects):
            found = self._found_in(scope)
            question = Question(self._spec, found, found.without({*aside, *self._spec.stored_ignore}))
            if self._bad.isdisjoint(question.values):
                continue
            for numbering in numberings(question):
                if wary and not _is_beyond_chance(numbering, question):
                    continue
                if self._has_converted_files(numbering, scope, suspects):
                    continue
                if extent is Extent.DATASET or self._fits_a_part(numbering, question, extent, scope):
                    return self._completed(numbering, extent, scope, odd, aside)
        return None

    def _has_converted_files(self, numbering: Numbering, scope: Flags, suspects: Flags) -> bool:
        """A mark of conversion counts unless it is just as common in the files that are surely unconverted."""
        marked = self.holding(set(numbering.converted)) & scope
        if not (marked & ~suspects).any():
            return False
        return bool(marked[scope & suspects].mean() < marked[scope & ~suspects].mean() / 2)

    def _fits_a_part(self, numbering: Numbering, question: Question, extent: Extent, scope: Flags) -> bool:
        """Some files of any dataset with too few classes fit one numbering or another, so this asks for more."""
        classes, values = question.classes, question.values
        if numbering.preset or not numbering.curable:
            return bool(numbering.preset)
        if numbering.code == "one-based":
            in_every_file = all(question.found.files[value] == question.found.file_count for value in values)
            complete = len(values) == classes > 1
            return complete and (extent is Extent.FOLDERS or in_every_file or self._zero_divides(scope))
        if numbering.code == "sparse-ids":
            return len(self._bad.intersection(values)) > 1 and values[-1] >= 2 * classes
        return len(values) > 1

    def _zero_divides(self, scope: Flags) -> bool:
        """Whether 0 is a background, which every other file has, and 1 takes its place in these."""
        rest = self._pool & ~scope
        enough = min(np.count_nonzero(rest), np.count_nonzero(scope)) >= 3
        return bool(enough and self.holding({0})[rest].all() and self.holding({1})[scope].all())

    def _completed(
        self, numbering: Numbering, extent: Extent, scope: Flags, odd: Flags, aside: frozenset[int]
    ) -> Match:
        mapping = numbering.mapping
        known = {*mapping, *aside, *self._spec.stored_ignore}
        if numbering.code == "one-based":
            known.update(value for value in self.found.counts if 1 <= value <= len(self._spec.stored_classes))
        moved = self.holding({source for source, target in mapping.items() if source != target})
        if numbering.code == "one-based":
            moved = self.holding(known - aside - set(self._spec.stored_ignore))
        if extent is Extent.DATASET and not odd.any():
            return Match(numbering, moved, 0, True)
        foreign = self.holding({*self.found.without(known), *numbering.converted})
        scope = scope | (odd & ~foreign)
        if extent is Extent.FOLDERS:
            foreign = with_neighbours(self._folders, foreign)
        unsure = moved & ~scope & ~foreign
        return Match(numbering, moved & scope, int(np.count_nonzero(unsure)), extent is Extent.DATASET)


def _is_beyond_chance(numbering: Numbering, question: Question) -> bool:
    if numbering.preset:
        unmarked = VOID not in question.found.counts
        return numbering.certain and unmarked and is_mostly_kept(question, numbering.mapping)
    if numbering.code == "scaled-labels":
        return len(question.values) > 2
    return numbering.code in ("binary-255", "one-based") or len(question.found.bad(question.spec)) > 2
