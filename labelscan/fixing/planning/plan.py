"""The plan: every file that a fix will write, checked before any is touched."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np

from labelscan.common.errors import UsageError
from labelscan.common.phrases import amount
from labelscan.counting.pool import Pool
from labelscan.fixing.disk import content_hash
from labelscan.fixing.journal.records import Entry
from labelscan.fixing.planning.actions import Threshold, is_colour
from labelscan.fixing.planning.change import Outcome
from labelscan.fixing.planning.choice import rows_of
from labelscan.fixing.planning.examine import Examiner, Fate, Verdict
from labelscan.fixing.summary import FixReport, Move
from labelscan.model.census import Census
from labelscan.model.values import Flags, Kind, Value, json_value

_ROWS_PER_STEP = 4096  # Bounds the verdicts that are held at once.
_ROWS_PER_TASK = 16


@dataclass(eq=False, slots=True)
class Job:
    """One new content, and the entries of all the names that get it."""

    path: str  # As the user knows it
    size: int
    links: int  # Hard links to the source
    row: int | None  # Of the census; None for a plain copy
    outcome: Outcome | None  # Kept only where it took a second read to predict
    entries: list[Entry] = field(default_factory=list)


class Plan:
    def __init__(self, examiner: Examiner, census: Census) -> None:
        self.examiner = examiner
        self.census = census
        self.report = FixReport()
        self.jobs: list[Job] = []
        self.table: dict[Value, Value] = {}  # What becomes of each whole value and colour
        self.fates: dict[Fate, list[str]] = defaultdict(list)
        self._has_foreground = False
        self._job_numbers: dict[tuple[int, int, bool], int] = {}
        self._sources: dict[str, str] = {}  # By target
        self._files: Counter[tuple[Value | None, Value | None]] = Counter()
        self._labels: Counter[tuple[Value | None, Value | None]] = Counter()

    def add_labels(self, pool: Pool) -> None:
        """Plans for every readable file of the census."""
        plain = self._plainly_unchanged()
        self.fates[Fate.UNCHANGED] = self.census.paths_at(plain)
        rows = np.flatnonzero(~self.census.unreadable & ~plain).tolist()
        refusals = {}
        for row, verdict in self._verdicts(rows, pool):
            if isinstance(verdict, str):
                refusals[self.census.paths[row]] = verdict
            elif not refusals:
                self._add(row, verdict)
        if refusals:
            path, reason = next(iter(refusals.items()))
            more = f" {amount(len(refusals) - 1, 'more file is', 'more files are')} refused too." * (
                len(refusals) > 1
            )
            raise UsageError(f"{path}: {reason.rstrip('.')}.{more} No file was changed.")
        self._refuse_to_blank()
        unchanged = rows_of(self.census, self.fates[Fate.UNCHANGED]).totals.wholes().values.tolist()
        self.table.update((value, value) for value in unchanged if self.examiner.action.value(value) == value)
        moves = (Move(*pair, files, self._labels[pair]) for pair, files in self._files.items())
        self.report.moves = sorted(moves, key=_ascending)

    def _plainly_unchanged(self) -> Flags:
        """The rows that need no closer look, found by column, as they may be millions."""
        census, examiner = self.census, self.examiner
        if examiner.history.runs or not examiner.places.in_place:
            return np.zeros(len(census), bool)
        moving = [
            value for value in census.totals.wholes().values.tolist() if examiner.action.value(value) != value
        ]
        doubtful = census.count_per_file(census.entries_among(moving) | (census.kinds != Kind.WHOLE)) > 0
        doubtful |= census.traits.where(lambda traits: traits.channels > 1 or traits.lossy)
        return ~(doubtful | census.others.where(bool) | census.unreadable)

    def _refuse_to_blank(self) -> None:
        action = self.examiner.action
        if not isinstance(action, Threshold) or self._has_foreground or self.fates[Fate.CONVERTED]:
            return
        if self._labels and not self.examiner.force:
            raise UsageError(
                f"no label reaches {action.level:g}, so all would become 0; --force does so anyway"
            )

    def _verdicts(self, rows: list[int], pool: Pool) -> Iterator[tuple[int, Verdict | str]]:
        def examine(row: int) -> Verdict | str:
            try:
                return self.examiner.examine(self.census[row])
            except UsageError as refusal:
                return str(refusal)

        for step in _pieces(rows, _ROWS_PER_STEP):
            tasks = _pieces(step, min(_ROWS_PER_TASK, 1 + len(step) // (4 * pool.jobs)))
            done = pool.map(lambda task: list(map(examine, task)), tasks)
            yield from zip(step, (verdict for verdicts in done for verdict in verdicts), strict=True)

    def _add(self, row: int, verdict: Verdict) -> None:
        path, key = self.census.paths[row], self.census.traits[row].key
        if verdict.change is None:
            self.fates[verdict.fate].append(path)
            is_label = verdict.fate in (Fate.UNCHANGED, Fate.CONVERTED, Fate.COPY)
            if is_label and not self.examiner.places.in_place and os.path.isfile(path):
                self._add_entry(path, self.examiner.places.target(path), None, key, converted=True)
            return
        target = self.examiner.places.target(path, verdict.suffix)
        jobs = len(self.jobs)
        planned = self._add_entry(path, target, (row, verdict), key, converted=True)
        self.fates[Fate.CHANGE if planned else Fate.CONVERTED].append(path)
        if len(self.jobs) > jobs:
            self._tally(verdict)

    def add_copies(self, paths: Collection[str]) -> None:
        """Plans to copy those of the files that have no result yet."""
        handled = {path for fate in (Fate.CHANGE, Fate.CONVERTED) for path in self.fates[fate]}
        for path in paths:
            target = self.examiner.places.target(path)
            if path not in handled and self._sources.get(target) != self.examiner.places.real(path):
                self._add_entry(path, target, None, None, converted=False)

    def _add_entry(
        self, path: str, target: str, rewrite: tuple[int, Verdict] | None, key: str | None, converted: bool
    ) -> bool:
        """False if an earlier run has written the target."""
        places = self.examiner.places
        source = places.real(path)
        if target in self._sources:
            if self._sources[target] != source:
                raise UsageError(f"both {self._sources[target]} and {path} would be written to {target}")
            return True
        self._sources[target] = source
        content = rewrite[1].content if rewrite else content_hash(path) or ""
        if (target != source or not places.in_place) and os.path.lexists(target):
            is_copied = not rewrite and target != source and content_hash(target) == content
            if is_copied or self.examiner.history.made(target, content):
                return False
            raise UsageError(f"{target} exists and is not this fix's result for {path}; move it away first")
        status = os.stat(source)
        number = self._job_numbers.setdefault((status.st_dev, status.st_ino, not rewrite), len(self.jobs))
        if number == len(self.jobs):
            row, verdict = rewrite or (None, None)
            self.jobs.append(
                Job(path, status.st_size, status.st_nlink, row, verdict.outcome if verdict else None)
            )
        self.jobs[number].entries.append(
            Entry(number, source, target, content, None, places.in_place, converted, key)
        )
        return True

    def _tally(self, verdict: Verdict) -> None:
        change = verdict.change
        assert change
        self._has_foreground |= 1 in (verdict.outcome.counts if verdict.outcome else change.news)
        for old, new in zip(change.olds, change.news, strict=True):
            if is_colour(old) if change.takes_colours else isinstance(old, int):
                self.table[old] = new
        moves = change.moves() if change.is_listed else [(None, None, verdict.changed)]
        for old_value, new_value, count in moves:
            pair = (old_value if old_value is None else json_value(old_value), new_value)
            self._files[pair] += 1
            self._labels[pair] += count


def _pieces(rows: list[int], size: int) -> list[list[int]]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _ascending(move: Move) -> tuple[int, Value]:
    return (2, 0) if move.old is None else (int(isinstance(move.old, str)), move.old)
