"""Cuts the files into batches, and counts them on all cores."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import TypeAlias

from labelscan.common import UsageError
from labelscan.counting.devices import Devices
from labelscan.counting.io_threads import IoThreads
from labelscan.counting.pool import Item, Pool, usable_cores
from labelscan.counting.samples import count_sources, is_tiff
from labelscan.formats.format import Format
from labelscan.model import Census, Selection
from labelscan.storage import Source

DEVICES = ("auto", "cpu", "cuda")
MAX_JOBS = 1024
_MOST_OTHER_FILES = 32  # In one batch. They can be volumes that take seconds each.
_MOST_TIFF_FILES = 128
_MOST_TEXT_FILES = 2048  # YOLO labels, which are counted as columns
_DECLINED_FILES = 8

Progress: TypeAlias = Callable[[int, int], None]
"""Told how many files are done, and how many there are."""


@dataclass(frozen=True)
class ComputeOptions:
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
    compute: ComputeOptions,
    progress: Progress | None = None,
    on_batch: Callable[[list[str], Census], None] | None = None,
) -> Census:
    """The census of `paths`, sorted. `on_batch` sees each finished batch in turn, on a worker thread."""
    pool = Pool(compute.jobs or usable_cores())
    io_threads = IoThreads(pool, allowed=compute.jobs is None)
    lock = threading.Lock()
    done = 0

    def count_batch(batch: list[str]) -> Census:
        nonlocal done
        if _is_png(batch[0]):
            with io_threads.watching(len(batch)):
                answered, declined = devices.count_files(batch)
            census = Census.concatenate([answered, *_count_declined(declined, selection, pool, devices)])
        else:
            census = _count_general([Source(path) for path in batch], selection, pool, devices)
        census = census.sorted_by_path()
        with lock:
            done += len(batch)
            if on_batch:
                on_batch(batch, census)
        return census

    def report_progress() -> None:
        if progress:
            progress(done, len(paths))

    with closing(Devices(compute.device, pool)) as devices:
        parts = pool.run(lambda: pool.map(count_batch, _batches(paths, pool, devices)), report_progress)
    report_progress()
    census = Census.concatenate(parts)
    parts.clear()  # Before sorting makes another copy
    return census.sorted_by_path()


def _count_general(files: list[Source], selection: Selection, pool: Pool, devices: Devices) -> Census:
    def count_container(source: Source, format: Format) -> Census | None:
        from labelscan.counting.containers import count_members

        return count_members(selection, pool, devices, source, format)

    return count_sources(files, selection, pool, devices, count_container)


def _count_declined(files: list[Source], selection: Selection, pool: Pool, devices: Devices) -> list[Census]:
    """A declined file can take a hundred times longer, so idle workers help with them."""
    groups = _cut(files, lambda waiting: max(1, min(_DECLINED_FILES, waiting // 4)))

    def count_group(group: list[Source]) -> Census:
        answered, rest = devices.count_dense(group)
        if not rest:
            return answered
        return Census.concatenate([answered, _count_general(rest, selection, pool, devices)])

    return pool.map(count_group, groups)


def _batches(paths: list[str], pool: Pool, devices: Devices) -> Iterator[list[str]]:
    """PNGs come last, as they divide most finely. Batches shrink at the end, so workers finish together."""
    others = [path for path in paths if not path.endswith(".png") and not _is_png(path)]
    texts = [path for path in others if path.endswith(".txt")]

    def share(most: int) -> Callable[[int], int]:
        return lambda waiting: max(1, min(most, waiting // (4 * pool.jobs)))

    rest = [path for path in others if not path.endswith(".txt") and not is_tiff(path)]
    yield from _cut(rest, share(_MOST_OTHER_FILES))
    yield from _cut(list(filter(is_tiff, others)), share(_MOST_TIFF_FILES))
    yield from _cut(texts, share(_MOST_TEXT_FILES))
    yield from _cut(list(filter(_is_png, paths)) if others else paths, devices.batch_size)


def _cut(paths: list[Item], size_for: Callable[[int], int]) -> Iterator[list[Item]]:
    start = 0
    while start < len(paths):
        size = size_for(len(paths) - start)
        yield paths[start : start + size]
        start += size


def _is_png(path: str) -> bool:
    return path[-4:].lower() == ".png"
