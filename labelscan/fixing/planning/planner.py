"""Builds a plan from the verdicts on its files."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator

from labelscan.common import UnreadableError, UsageError, amount
from labelscan.counting.pool import Output, Pool, cut
from labelscan.counting.samples import describe_failure
from labelscan.fixing.companions import caches_of, check_descriptions, check_lists
from labelscan.fixing.disk import content_hash
from labelscan.fixing.journal.history import File, Standing
from labelscan.fixing.journal.records import GONE, Entry, Seen
from labelscan.fixing.planning.examine import Examiner, Fate, Verdict
from labelscan.fixing.planning.plan import Job, Plan
from labelscan.fixing.planning.tally import Tally
from labelscan.model import Census

_ROWS_PER_STEP = 4096  # Bounds the verdicts that are held at once.
_ROWS_PER_TASK = 16


class Planner:
    def __init__(self, examiner: Examiner, census: Census) -> None:
        self._examiner = examiner
        self._places = examiner.places
        self._census = census
        self.tally = Tally()
        self._jobs: list[Job] = []
        self._caches: list[Job] = []
        self._seen: dict[str, list[Seen]] = defaultdict(list)
        self._job_numbers: dict[object, int] = {}
        self._sources: dict[str, str] = {}  # By target

    def plan(self) -> Plan:
        examiner = self._examiner
        return Plan(
            *(examiner.rules, examiner.selection, self._places, examiner.history, self._census),
            *(tuple(self._jobs), tuple(self._caches), dict(self._seen), self.tally.table),
        )

    def add_labels(self, pool: Pool, will_write: bool) -> None:
        """Plans for every readable file of the census."""
        rows = (~self._census.unreadable).nonzero()[0].tolist()
        needs_hashes = will_write or bool(self._examiner.history.runs) or not self._places.in_place
        files = list(_in_parallel(lambda at: self._file(rows[at], needs_hashes), len(rows), pool))
        standings = self._examiner.history.standings(files)

        def examine(at: int) -> Verdict | str:
            try:
                return self._examiner.examine(self._census[rows[at]], files[at], standings[at][0])
            except UsageError as refusal:
                return str(refusal)
            except (UnreadableError, OSError) as error:
                return f"it changed while the fix was planned ({describe_failure(error)})"

        refusals = {}
        for at, verdict in enumerate(_in_parallel(examine, len(rows), pool)):
            if isinstance(verdict, str):
                refusals[self._census.paths[rows[at]]] = verdict
            elif not refusals:
                self._add(rows[at], files[at], verdict)
                self._note_seen(files[at], verdict.fate, *standings[at])
        if refusals:
            path, reason = next(iter(refusals.items()))
            more = f" {amount(len(refusals) - 1, 'more file is', 'more files are')} refused too."
            raise UsageError(
                f"{path}: {reason.rstrip('.')}.{more * (len(refusals) > 1)} No file was changed."
            )

    def _file(self, row: int, hashed: bool) -> File:
        path = self._census.paths[row]
        real = self._places.real(path)
        linked = os.path.realpath(real) if os.path.islink(real) else real
        return File(real, linked, (content_hash(path) or "") if hashed else "", self._census.traits[row].key)

    def _add(self, row: int, file: File, verdict: Verdict) -> None:
        path, jobs = self._census.paths[row], len(self._jobs)
        if verdict.fate is Fate.CHANGE:
            planned = self._add_entry(path, file, (row, verdict), converted=True)
            self.tally.add(path, verdict if planned else Verdict(Fate.CONVERTED), len(self._jobs) > jobs)
            return
        self.tally.add(path, verdict, True)
        is_label = verdict.fate in (Fate.UNCHANGED, Fate.CONVERTED, Fate.MOVED)
        if is_label and not self._places.in_place and os.path.isfile(path):
            self._add_entry(path, file, None, converted=True)

    def _note_seen(self, file: File, fate: Fate, standing: Standing, came_from: str | None) -> None:
        is_news = standing not in (Standing.CONVERTED, Standing.UNTOUCHED)
        tree = self._places.out or self._places.tree_of(file.path)
        # A copy's own entry says as much of a file that needs no change.
        fates = (Fate.CONVERTED, Fate.MOVED, *[Fate.UNCHANGED] * self._places.in_place)
        if is_news and tree and file.content and fate in fates:
            self._seen[tree].append(
                Seen(file.path, file.content, file.key, fate is not Fate.UNCHANGED, came_from)
            )

    def add_copies(self, paths: Collection[str]) -> None:
        """Plans to copy those of the files that have no result yet, but no cache of a file that changes."""
        handled = {*self.tally.paths[Fate.CHANGE], *self.tally.paths[Fate.CONVERTED]}
        changed = [self._places.beside(path) for path in self.tally.paths[Fate.CHANGE]]
        stale = {cache for tree in self._places.named for cache in caches_of(changed, tree)}
        for path in paths:
            real = self._places.real(path)
            if (
                path not in handled
                and real not in stale
                and self._sources.get(self._places.target(path)) != real
            ):
                self._add_entry(path, File(real, real, content_hash(path) or "", None), None, converted=False)

    def add_companions(self) -> None:
        """Plans to move stale caches to the store, and refuses to leave anything else stale."""
        places = self._places
        if places.rename and not places.out:  # The originals stay, and so what describes them stays true.
            return
        rewrites = [entry for job in self._jobs if job.row is not None for entry in job.entries]
        labels = {*(entry.source for entry in rewrites), *map(places.beside, self.tally.paths[Fate.CHANGE])}
        copied = None if places.in_place else set(self._sources.values())
        check_descriptions(labels, copied)
        replaced = [one.source for one in rewrites if _suffix(one.source) != _suffix(one.target)]
        check_lists(replaced, places.named, copied)
        for tree in places.stores if places.in_place else ():
            planned = {job.path for job in self._caches}
            for cache in sorted(
                caches_of((one for one in labels if places.tree_of(one) == tree), tree) - planned
            ):
                number = len(self._jobs) + len(self._caches)
                entry = Entry(number, cache, cache, content_hash(cache) or "", GONE, converted=False)
                entry.link = _link_text(cache)
                self._caches.append(Job(cache, tree, os.path.getsize(cache), 1, None, None, [entry]))

    def _add_entry(self, path: str, file: File, rewrite: tuple[int, Verdict] | None, converted: bool) -> bool:
        """False if an earlier run has written the target."""
        places, source = self._places, file.path
        row, verdict = rewrite or (None, None)
        target = places.target(path, verdict.suffix if verdict else None)
        if target in self._sources:
            if self._sources[target] != source:
                raise UsageError(f"both {self._sources[target]} and {path} would be written to {target}")
            return True
        self._sources[target] = source
        if (tree := places.tree_of(target)) is None:
            raise UsageError(
                f"{path} lies outside the named folders, through a link. To fix it there, name "
                f"{os.path.dirname(target)}; or use --out DIR. No file was changed."
            )
        if (target != source or not places.in_place) and os.path.lexists(target):
            is_copied = not rewrite and target != source and content_hash(target) == file.content
            if is_copied or self._examiner.history.made(source, file.content, target):
                return False
            raise UsageError(f"{target} exists and is not this fix's result for {path}; move it away first")
        status = os.lstat(source)
        link = _link_text(source)
        number = self._job_numbers.setdefault((status.st_dev, status.st_ino, not rewrite), len(self._jobs))
        if number == len(self._jobs):
            size = os.path.getsize(source) if link else status.st_size
            self._jobs.append(
                Job(path, tree, size, status.st_nlink, row, verdict.outcome if verdict else None)
            )
        entry = Entry(number, source, target, file.content, None, places.in_place, converted, file.key)
        entry.link = link if places.in_place else None
        self._jobs[number].entries.append(entry)
        return True


def _in_parallel(work: Callable[[int], Output], count: int, pool: Pool) -> Iterator[Output]:
    for step in cut(range(count), lambda waiting: _ROWS_PER_STEP):
        for results in pool.map(lambda task: list(map(work, task)), pool.batches(step, _ROWS_PER_TASK)):
            yield from results


def _link_text(path: str) -> str | None:
    return os.readlink(path) if os.path.islink(path) else None


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1]
