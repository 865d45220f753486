"""Cuts the files into batches, and counts them on all cores."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from labelscan.common import UsageError
from labelscan.counting.devices import Devices
from labelscan.counting.io_threads import IoThreads
from labelscan.counting.pool import Pool, cut
from labelscan.counting.progress import progress_bar
from labelscan.counting.samples import count_sources, is_tiff, is_txt
from labelscan.formats.format import Format
from labelscan.model import Census, Selection
from labelscan.storage import Source

DEVICES = ("auto", "cpu", "cuda")
MAX_JOBS = 1024
_MOST_OTHER_FILES = 32  # In one batch. They can be volumes that take seconds each.
_MOST_TIFF_FILES = 128
_MOST_TEXT_FILES = 2048  # YOLO labels, which are counted as columns
_DECLINED_FILES = 8

OnBatch: TypeAlias = Callable[[list[str], Census], None]


@dataclass(frozen=True)
class ComputeOptions:
    device: str = "auto"
    jobs: int | None = None
    cluster: Any = None  # A scheduler's address, a Dask client or an executor
    progress: bool = False  # Whether to show a bar

    def __post_init__(self) -> None:
        if self.device not in DEVICES:
            raise UsageError(f"device must be auto, cpu or cuda, not {self.device!r}")
        if self.jobs is not None and not (isinstance(self.jobs, int) and 1 <= self.jobs <= MAX_JOBS):
            raise UsageError(f"jobs must be a whole number from 1 to {MAX_JOBS}, not {self.jobs!r}")


def count_files(
    paths: list[str], selection: Selection, compute: ComputeOptions, on_batch: OnBatch | None = None
) -> Census:
    """The census of `paths`, sorted. `on_batch` sees each finished batch in turn, on a worker thread."""
    pool = Pool(compute.jobs)
    io_threads = IoThreads(pool, allowed=compute.jobs is None)
    lock = threading.Lock()
    done = 0

    def count_container(source: Source, format: Format) -> Census | None:
        from labelscan.counting.containers import count_members

        return count_members(selection, pool, devices, source, format)

    def count_declined(pngs: list[Source]) -> Census:
        answered, rest = devices.count_dense(pngs)
        return Census.concatenate([answered, count_general(rest)]) if rest else answered

    def count_batch(batch: list[str]) -> Census:
        nonlocal done
        if _is_png(batch[0]):
            with io_threads.watching(len(batch)):
                answered, declined = devices.count_files(batch)
            # A declined file can take a hundred times longer, so idle workers help with them.
            groups = cut(declined, lambda waiting: max(1, min(_DECLINED_FILES, waiting // 4)))
            census = Census.concatenate([answered, *pool.map(count_declined, groups)]).sorted_by_path()
        else:
            census = count_general(list(map(Source, batch))).sorted_by_path()
        with lock:
            done += len(batch)
            if on_batch:
                on_batch(batch, census)
        return census

    with (
        closing(Devices(compute.device, pool)) as devices,
        progress_bar(compute.progress, len(paths)) as show,
    ):
        count_general = partial(count_sources, selection, pool, devices, count_members=count_container)
        return sorted_whole(pool.run_map(count_batch, _batches(paths, pool, devices), lambda: show(done)))


def sorted_whole(parts: list[Census]) -> Census:
    census = Census.concatenate(parts)
    parts.clear()  # Before sorting makes another copy
    return census.sorted_by_path()


def _batches(paths: list[str], pool: Pool, devices: Devices) -> Iterator[list[str]]:
    """PNGs come last, as they divide most finely."""
    others = [path for path in paths if not path.endswith(".png") and not _is_png(path)]
    yield from pool.batches(
        [one for one in others if not is_txt(one) and not is_tiff(one)], _MOST_OTHER_FILES
    )
    yield from pool.batches(list(filter(is_tiff, others)), _MOST_TIFF_FILES)
    yield from pool.batches(list(filter(is_txt, others)), _MOST_TEXT_FILES)
    yield from cut(list(filter(_is_png, paths)) if others else paths, devices.batch_size)


def _is_png(path: str) -> bool:
    return path[-4:].lower() == ".png"
