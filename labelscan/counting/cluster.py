"""Sends batches of files to a Dask cluster, or to any other executor."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

from labelscan import __version__
from labelscan.common import UsageError, import_extra
from labelscan.counting.pool import Pool, usable_cores
from labelscan.counting.schedule import ComputeOptions, Progress, count_files
from labelscan.model import Census, Selection

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")
OnBatch: TypeAlias = Callable[[list[str], Census], None]

_CONNECT_SECONDS = 30
_BATCHES_PER_THREAD = 8  # So that workers finish together, and a dead one loses little.
_FEWEST_BATCHES = 32  # Workers may still be joining.
_MOST_FILES = 1 << 15  # In one batch; enough for a GPU to pay.


def count_on(
    cluster: Any,
    paths: list[str],
    selection: Selection,
    compute: ComputeOptions,
    progress: Progress | None = None,
    on_batch: OnBatch | None = None,
) -> Census:
    """As `count_files`. `cluster` is a scheduler's address, a Dask client, an executor, or None for here."""
    if cluster is None:
        return count_files(paths, selection, compute, progress, on_batch)
    from concurrent.futures import CancelledError, as_completed

    parts, done = [], 0
    with _connected(cluster) as (executor, threads):
        size = min(_MOST_FILES, 1 + len(paths) // max(_FEWEST_BATCHES, _BATCHES_PER_THREAD * threads))
        folder = os.path.join(os.getcwd(), "")
        batches = {}
        try:
            for start in range(0, len(paths), size):
                batch = paths[start : start + size]
                batches[executor.submit(_count_batch, __version__, folder, batch, selection, compute)] = batch
            for future in as_completed(batches):
                parts.append(future.result())
                batch = batches.pop(future)
                done += len(batch)
                if on_batch:
                    on_batch(batch, parts[-1])
                if progress:
                    progress(done, len(paths))
        except CancelledError:
            raise UsageError("the cluster was shut down before the scan finished") from None
        finally:
            for future in batches:
                future.cancel()
    census = Census.concatenate(parts)
    parts.clear()  # Before sorting makes another copy
    return census.sorted_by_path()


def map_batches(
    cluster: Any,
    work: Callable[[Job], Outcome],
    jobs: Sequence[tuple[Job, int]],
    compute: ComputeOptions,
    progress: Progress | None,
) -> list[Outcome]:
    """The outcome of each job, here or on the cluster. Each comes with its number of files."""
    total, finished = sum(files for _, files in jobs), [0]

    def report() -> None:
        if progress:
            progress(sum(finished), total)

    def run(job: tuple[Job, int]) -> Outcome:
        outcome = work(job[0])
        finished.append(job[1])
        return outcome

    if cluster is None:
        pool = Pool(compute.jobs or usable_cores())
        return pool.run(lambda: pool.map(run, jobs), report) if jobs else []
    with _connected(cluster) as (executor, _):
        futures = [executor.submit(work, job) for job, _ in jobs]
        try:
            for future, (_, files) in zip(futures, jobs, strict=True):
                future.result()
                finished.append(files)
                report()
        finally:
            for future in futures:
                future.cancel()
        return [future.result() for future in futures]


def in_batches(items: Sequence[Job], most: int, compute: ComputeOptions) -> list[Sequence[Job]]:
    size = max(1, min(most, len(items) // (_BATCHES_PER_THREAD * (compute.jobs or usable_cores()))))
    return [items[start : start + size] for start in range(0, len(items), size)]


@contextmanager
def _connected(cluster: Any) -> Iterator[tuple[Any, int]]:
    """An executor, and how many threads it is known to have."""
    if isinstance(cluster, str):
        with _client_of(cluster) as client, _connected(client) as connected:
            yield connected
    elif hasattr(cluster, "get_executor"):
        # A pure task could be answered with what an earlier scan counted.
        yield cluster.get_executor(pure=False), sum(cluster.nthreads().values())
    elif hasattr(cluster, "submit"):
        yield cluster, 0
    else:
        raise UsageError(f"executor must be a Dask client or a concurrent.futures executor, not {cluster!r}")


def _client_of(address: str) -> Any:
    distributed = import_extra("distributed", "dask", "--scheduler")
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach a Dask scheduler at {address}: {error}") from None


def _count_batch(
    release: str, folder: str, paths: list[str], selection: Selection, compute: ComputeOptions
) -> Census:
    """Runs on a worker, whose current folder is not the caller's `folder`."""
    if release != __version__:
        raise UsageError(f"a worker has labelscan {__version__}; install {release} on all of them")
    parts = []
    for prefix, absolute in (("", True), (folder, False)):
        if some := [prefix + path for path in paths if os.path.isabs(path) == absolute]:
            census = count_files(some, selection, compute)
            parts.append(replace(census, paths=[path[len(prefix) :] for path in census.paths]))
    return Census.concatenate(parts)
