"""A census that knows the state each file was in when it was counted."""

import os
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from labelscan import _cpu
from labelscan.counting.io_threads import IoThreads
from labelscan.counting.pool import Pool, usable_cores
from labelscan.model.census import MEMBER_SEPARATOR, Census
from labelscan.model.values import Integers

SIZE, MTIME, CTIME = range(3)
_PATHS_PER_STEP = 1 << 12
_STAMPS_PER_BATCH = 1 << 10
_SPARSE = 8  # With this many others for each path, searching is quicker than making a table.


@dataclass(frozen=True, eq=False)
class Stamped:
    """A member of an archive has the archive's stamps. The size is -1 where a file has none."""

    census: Census
    stamps: NDArray[np.int64]  # One row of size, mtime and ctime for each row of the census

    @staticmethod
    def of(census: Census, files: list[str], stamps: NDArray[np.int64]) -> "Stamped":
        """`census` is sorted, and was counted from `files`, to which `stamps` belong."""
        found = owners(census.paths, files)
        own = stamps[found]
        own[found < 0] = -1  # Such as the row of an empty class folder
        return Stamped(census, own)

    @staticmethod
    def unstamped(census: Census) -> "Stamped":
        return Stamped(census, np.full((len(census), 3), -1, np.int64))

    @staticmethod
    def concatenate(parts: Sequence["Stamped"]) -> "Stamped":
        stamps = np.concatenate([np.empty((0, 3), np.int64), *(part.stamps for part in parts)])
        return Stamped(Census.concatenate([part.census for part in parts]), stamps)

    @staticmethod
    def gather(parts: Sequence["Stamped"], rows: Integers, paths: list[str]) -> "Stamped":
        if len(parts) == 1 and np.array_equal(rows, np.arange(len(parts[0]))):
            return Stamped(replace(parts[0].census, paths=paths), parts[0].stamps)
        stamps = np.concatenate([part.stamps for part in parts]).take(rows, axis=0)
        return Stamped(Census.gather([part.census for part in parts], rows, paths), stamps)

    def __len__(self) -> int:
        return len(self.census)

    def take(self, rows: Integers) -> "Stamped":
        return Stamped.gather([self], rows, self.census.paths_at(rows))

    def sorted_by_path(self) -> "Stamped":
        return self.take(np.argsort(np.array(self.census.paths, object), kind="stable"))

    def moved(self, old: str, new: str) -> "Stamped":
        """With paths that start with `new` in place of `old`."""
        if old == new:
            return self
        paths = [new + path[len(old) :] for path in self.census.paths]
        return replace(self, census=replace(self.census, paths=paths))


NOTHING = Stamped.unstamped(Census.of([]))


def read_stamps(paths: list[str], jobs: int | None = None) -> NDArray[np.int64]:
    pool = Pool(jobs or usable_cores())
    io_threads = IoThreads(pool, allowed=jobs is None)

    def read_batch(start: int) -> NDArray[np.int64]:
        batch = paths[start : start + _STAMPS_PER_BATCH]
        with io_threads.watching(len(batch)):
            return _cpu.read_stamps(batch)

    parts = pool.run(lambda: pool.map(read_batch, range(0, len(paths), _STAMPS_PER_BATCH)))
    return np.concatenate([np.empty((0, 3), np.int64), *parts])


def common_folder(paths: list[str]) -> str:
    """The folder that all paths start with, as they spell it: "" or ending in "/"."""
    common = os.path.commonprefix(paths)  # noqa: RUF071 - The next line cuts it to whole names.
    return common[: common.rfind("/") + 1]


def positions(paths: list[str], among: list[str]) -> NDArray[np.int64]:
    """Where each path is in `among`, or -1. Both are sorted, so small tables do for a million paths."""
    found = np.empty(len(paths), np.int64)
    for start in range(0, len(paths), _PATHS_PER_STEP):
        some = paths[start : start + _PATHS_PER_STEP]
        first, end = bisect_left(among, some[0]), bisect_right(among, some[-1])
        if end - first > _SPARSE * len(some):
            nearest = (bisect_left(among, path, first, end - 1) for path in some)
            index = {among[at]: at for at in nearest}
        elif (nearby := among[first:end]) == some:
            found[start : start + len(some)] = np.arange(first, end)
            continue
        else:
            index = dict(zip(nearby, range(first, end), strict=True))
        found[start : start + len(some)] = list(map(index.get, some, repeat(-1)))
    return found


def owners(paths: list[str], files: list[str]) -> NDArray[np.int64]:
    """As `positions`, but a member is found at its archive."""
    found = positions(paths, files)
    for row in np.flatnonzero(found < 0).tolist():
        path = paths[row]
        while (cut := path.rfind(MEMBER_SEPARATOR)) >= 0:
            path = path[:cut]
            if (at := bisect_left(files, path)) < len(files) and files[at] == path:
                found[row] = at
                break
    return found
