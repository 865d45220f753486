"""Cuts the files into batches, and counts them on all cores."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import TypeAlias

from labelscan.census import Census
from labelscan.engine.crew import Crew, usable_cores
from labelscan.engine.devices import Devices
from labelscan.engine.read import count_sources
from labelscan.errors import UsageError
from labelscan.formats.base import Source
from labelscan.listing import Selection

DEVICES = ("auto", "cpu", "cuda")
MAX_JOBS = 1024
_MOST_OTHER_FILES = 32  # In one batch. They can be volumes that take seconds each.

Progress: TypeAlias = Callable[[int, int], None]
"""Told how many files are done, and how many there are."""


@dataclass(frozen=True)
class Engine:
    device: str = "auto"
    jobs: int | None = None

    def __post_init__(self) -> None:
        if self.device not in DEVICES:
            raise UsageError(f"device must be auto, cpu or cuda, not {self.device!r}")
        if self.jobs is not None and not (isinstance(self.jobs, int) and 1 <= self.jobs <= MAX_JOBS):
            raise UsageError(f"jobs must be a whole number from 1 to {MAX_JOBS}, not {self.jobs!r}")


def count_files(
    paths: list[str],
    selection: Selection,
    engine: Engine,
    progress: Progress | None = None,
    on_batch: Callable[[list[str], Census], None] | None = None,
) -> Census:
    """The census of `paths`, sorted. `on_batch` sees each finished batch, one at a time, on a worker thread."""
    crew = Crew(engine.jobs or usable_cores())
    lock = threading.Lock()
    done = 0

    def count_batch(batch: list[str]) -> Census:
        nonlocal done
        if _is_png(batch[0]):
            answered, rest = devices.count_files(batch)
        else:
            answered, rest = Census.of([]), [Source(path) for path in batch]
        if rest:
            answered = Census.concatenate(
                [answered, count_sources(rest, selection, crew, devices)]
            ).sorted_by_path()
        with lock:
            done += len(batch)
            if on_batch:
                on_batch(batch, answered)
        return answered

    def report_progress() -> None:
        if progress:
            progress(done, len(paths))

    with closing(Devices(engine.device, crew)) as devices:
        parts = crew.run(lambda: crew.spread(count_batch, _batches(paths, crew, devices)), report_progress)
    report_progress()
    census = Census.concatenate(parts)
    parts.clear()  # Before sorting makes another copy
    return census.sorted_by_path()


def _batches(paths: list[str], crew: Crew, devices: Devices) -> Iterator[list[str]]:
    """Batches shrink towards the end, so that the workers finish together."""
    start = 0
    while start < len(paths):
        waiting = len(paths) - start
        if _is_png(paths[start]):
            size = devices.batch_size(waiting)  # The run decoder declines whatever else is among them.
        else:
            size = max(1, min(_MOST_OTHER_FILES, waiting // (4 * crew.jobs)))
        yield paths[start : start + size]
        start += size


def _is_png(path: str) -> bool:
    return path[-4:].lower() == ".png"
