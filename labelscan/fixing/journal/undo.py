"""Restores the last fix, or drops the backups. Both can be interrupted and run again."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from labelscan.common.errors import UsageError
from labelscan.common.phrases import first_few
from labelscan.fixing import disk
from labelscan.fixing.journal import store
from labelscan.fixing.journal.reach import Reach
from labelscan.fixing.journal.records import DONE, FIXING, FOLDER, UNDOING, Entry, Run, read_runs
from labelscan.fixing.lock import locked


@dataclass
class Undone:
    restored: list[str] = field(default_factory=list)
    removed: set[str] = field(default_factory=set)  # Written by --out or --rename
    left_alone: dict[str, str] = field(default_factory=dict)


@contextmanager
def _runs_in(paths: Sequence[str]) -> Iterator[dict[Run, list[Entry]]]:
    """Under a lock, the runs that bear on the paths, each with its entries there."""
    reach = Reach(paths)
    homes = reach.homes()
    with locked(homes | reach.named):
        for home in homes:
            store.remove_litter(home)
        runs = {run: list(filter(reach.holds, run.entries)) for run in read_runs(homes)}
        fixes = {run.fix for run, entries in runs.items() if entries}
        yield {
            run: entries
            for run, entries in runs.items()
            if run.fix in fixes or (not run.entries and run.home in reach.named)
        }


def undo_last(paths: Sequence[str]) -> Undone:
    with _runs_in(paths) as runs:
        fix = _last_fix(runs, paths)
        chosen = {run: entries for run, entries in reversed(runs.items()) if run.fix == fix}
        if not all(run.backups for run in chosen):
            raise UsageError(
                f"the backups of the last fix in {first_few(paths)} were dropped, so it cannot be undone"
            )
        was_whole = all(run.state == DONE for run in chosen)
        for run in chosen:
            store.set_state(run, UNDOING)
        undone = Undone()
        finished = {
            run: {entry for entry in entries if _undo(run, entry, undone, was_whole)}
            for run, entries in chosen.items()
        }
        touched = (
            path
            for entries in finished.values()
            for entry in entries
            for path in (entry.target, entry.source)
        )
        disk.sync_folders(filter(os.path.isdir, set(map(os.path.dirname, touched))))
        _forget(finished)
        return undone


def _last_fix(runs: dict[Run, list[Entry]], paths: Sequence[str]) -> int:
    """An interrupted undo comes first. A fix of which only edited files remain is passed over."""
    newest_first = sorted(runs, key=lambda run: (run.state != UNDOING, -run.number))
    for run in newest_first:
        remains = (
            entry
            for entry in runs[run]
            if not entry.passed_over or disk.content_hash(entry.target) == entry.new
        )
        if (run.state != DONE and not run.entries) or run.state == UNDOING or any(remains):
            return run.fix
    if not runs:
        raise UsageError(
            f"there is no fix to undo in {first_few(paths)}: no {FOLDER} journal lists its files"
        )
    return newest_first[0].fix


def _undo(run: Run, entry: Entry, undone: Undone, was_whole: bool) -> bool:
    """Whether the entry is done with."""
    if entry.new is None:
        return True
    reason = _restore(run, entry, undone) if entry.replaces else _remove_result(run, entry, undone, was_whole)
    if reason:
        undone.left_alone[entry.target] = reason
        entry.passed_over = True
    return not reason


def _restore(run: Run, entry: Entry, undone: Undone) -> str | None:
    """Returns why it could not."""
    backup = store.backup_path(run, entry.job)
    is_moved = entry.source != entry.target
    at_target = disk.content_hash(entry.target)
    at_source = disk.content_hash(entry.source) if is_moved else at_target
    if at_source == entry.old and (not is_moved or at_target is None):
        return None
    if at_target != entry.new:
        return f"{'edited' if at_target else 'moved or deleted'} since the fix; its original is {backup}"
    if at_source != entry.old:
        if is_moved and os.path.lexists(entry.source):
            return f"{entry.source} is in the way of its original, {backup}"
        intact = next(
            (one for one in (store.link_path(run, entry.job), backup) if disk.content_hash(one) == entry.old),
            None,
        )
        if intact is None:
            return f"its backup, {backup}, is missing or damaged"
        disk.link_or_copy(intact, staged := store.staged_path(run, entry.job))
        os.replace(staged, entry.source)
    if is_moved:
        disk.sync_folders([os.path.dirname(entry.source)])
        os.unlink(entry.target)
    undone.restored.append(entry.source)
    return None


def _remove_result(run: Run, entry: Entry, undone: Undone, was_whole: bool) -> str | None:
    """Returns why it could not. After an interruption, a result may be absent with no one having moved it."""
    content = disk.content_hash(entry.target)
    if content is None and was_whole and entry.target not in undone.removed:
        return "moved or deleted since the fix"
    if content is not None:
        if content != entry.new:
            return "edited since the fix"
        if os.path.realpath(entry.source) == os.path.realpath(entry.target):
            return "it is the only copy now, as it has taken the place of its original"
        if disk.content_hash(entry.source) != entry.old:
            return f"it may be the only copy now, as {entry.source} has changed or is gone"
        os.unlink(entry.target)
        undone.removed.add(entry.target)
    with suppress(OSError):
        folder = os.path.dirname(entry.target)
        while folder != run.home:
            os.rmdir(folder)
            folder = os.path.dirname(folder)
    return None


def _forget(finished: dict[Run, set[Entry]]) -> None:
    remaining = {run: [entry for entry in run.entries if entry not in done] for run, done in finished.items()}
    interrupted = any(
        store.is_pending(entry)
        for entries in remaining.values()
        for entry in entries
        if not entry.passed_over
    )
    for run, entries in remaining.items():
        store.keep_only(run, entries, FIXING if interrupted else DONE)


def drop_backups(paths: Sequence[str]) -> int:
    """Returns the bytes that they took. The journals stay, so that no file is converted twice."""
    with _runs_in(paths) as runs:
        if not runs:
            raise UsageError(f"there are no backups of files in {first_few(paths)}")
        for run, entries in runs.items():
            if run.state != DONE:
                raise UsageError(
                    f"a fix or undo in {run.home} is unfinished; finish it before dropping the backups"
                )
            if run.backups and 0 < len(entries) < len(run.entries):
                raise UsageError(f"these backups belong to a fix of all of {run.home}; name that folder")
        freed = 0
        for run in (run for run, entries in runs.items() if entries and os.path.isdir(run.store)):
            freed += sum(
                os.path.getsize(f"{run.store}/{name}")
                for name in os.listdir(run.store)
                if name.endswith(".original")
            )
            run.backups = False
            store.save(run)
            store.clear(run, keeping=set())
        return freed
