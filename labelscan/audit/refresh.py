"""Brings a census up to date, by counting only the files whose stamps have changed."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from labelscan.audit.stamps import owners, positions, read_stamps, stamped
from labelscan.counting.schedule import OnBatch
from labelscan.model import CTIME, EMPTY, SIZE, Census, Flags, Integers

Count: TypeAlias = Callable[[list[str], OnBatch | None], Census]

CHECKPOINT_SECONDS = 2.0
_CHECKPOINT_SHARE = 1 / 20  # Of the running time, at most
_FINE_TICK_SECONDS = 0.02  # Kernels stamp files from a clock that ticks at least this often.
_COARSE_TICK_SECONDS = 2.0  # FAT has the slowest clock.


class Refresh:
    """Call `reuse` for each earlier census, then `count`, then `finish`.

    Stamps are read before the files are, so a file that changes during or after its count is counted again
    next time.
    """

    def __init__(self, files: list[str], jobs: int | None) -> None:
        self._files = files
        self._stamps = read_stamps(files, jobs)
        self._stamped_at = time.monotonic()
        self._waiting = np.ones(len(files), bool)
        self._reused: list[tuple[Census, Integers]] = []
        self._counted: list[Census] = []

    def reuse(self, earlier: Census, usable: Flags | bool = True) -> None:
        """Takes over the files that are unchanged, and all of whose rows are `usable`."""
        rows = self._claim(earlier, usable)
        if len(rows):
            self._reused.append((earlier, rows))

    def resume(self, checkpoint: Census, usable: Flags | bool = True) -> None:
        """As `reuse`, but the rows go into later checkpoints too."""
        self._counted.append(checkpoint.take(self._claim(checkpoint, usable)))

    def count(self, count: Count, checkpoint: Callable[[Census], None] | None = None) -> None:
        rows = np.flatnonzero(self._waiting)
        if not len(rows):
            return
        files, stamps = [self._files[row] for row in rows.tolist()], self._stamps[rows]
        self._wait_for_tick(stamps[:, CTIME][stamps[:, SIZE] >= 0])
        if checkpoint is None:
            self._counted.append(stamped(count(files, None), files, stamps))
            return
        batches = list(self._counted)
        due = time.monotonic() + CHECKPOINT_SECONDS

        def on_batch(batch: list[str], census: Census) -> None:
            nonlocal due
            batches.append(stamped(census.sorted_by_path(), batch, stamps[positions(batch, files)]))
            if (start := time.monotonic()) >= due:
                batches.sort(key=lambda one: one.paths[:1])  # Usually spares sorting the rows.
                checkpoint(Census.concatenate(batches).sorted_by_path())
                now = time.monotonic()
                due = now + max(CHECKPOINT_SECONDS, (now - start) / _CHECKPOINT_SHARE)

        self._counted.append(stamped(count(files, on_batch), files, stamps))

    def counted(self) -> Census:
        """What the last whole scan does not hold."""
        return Census.concatenate(self._counted).sorted_by_path()

    def finish(self) -> Census:
        chosen = [*self._reused, *((part, np.arange(len(part))) for part in self._counted)]
        self._reused.clear()
        chosen = [(part, own) for part, own in chosen if len(own)]
        if not chosen:
            return EMPTY
        parts = [part for part, _ in chosen]
        starts = np.cumsum([0, *map(len, parts[:-1])])
        rows = np.concatenate([own + start for (_, own), start in zip(chosen, starts, strict=True)])
        places = np.concatenate([positions(part.paths, self._files)[own] for part, own in chosen])
        order = np.argsort(places, kind="stable")
        if np.array_equal(places[order], np.arange(len(self._files))):  # There are no archives.
            paths = self._files  # A million paths are worth keeping only once.
        else:
            unsorted = np.array([path for part, own in chosen for path in part.paths_at(own)], object)
            order = np.argsort(unsorted, kind="stable")
            paths = unsorted[order].tolist()
        if len(parts) == 1 and np.array_equal(rows[order], np.arange(len(parts[0]))):
            return replace(parts[0], paths=paths)
        return Census.gather(parts, rows[order], paths)

    def _claim(self, census: Census, usable: Flags | bool) -> Integers:
        files = owners(census, self._files)
        rows = np.flatnonzero(files >= 0)
        files = files[rows]
        detached = census.with_detail("detached")  # Its data has no stamps.
        # An unreadable file is always tried again: a library may have disguised an I/O error as damage.
        sound = (usable & ~census.unreadable & ~detached)[rows]
        sound &= census.stamps[:, SIZE][rows] >= 0
        for then, now in zip(census.stamps.T, self._stamps.T, strict=True):
            sound &= then[rows] == now[files]
        claimed = self._waiting.copy()
        claimed[files[~sound]] = False
        kept = claimed[files]
        self._waiting[files[kept]] = False
        return rows[kept]

    def _wait_for_tick(self, ctimes: Integers) -> None:
        """Two writes in one tick of the disk's clock leave the same stamps. A later read sees both."""
        tick = _COARSE_TICK_SECONDS if (ctimes % 10**9 == 0).any() else _FINE_TICK_SECONDS
        time.sleep(max(0.0, self._stamped_at + tick - time.monotonic()))
