"""Scanning a dataset on disk."""

import os
from collections.abc import Iterable

from labelscan.api.arguments import PathLike, Paths, as_roots, as_strings
from labelscan.api.judging import judge
from labelscan.census import Census, Sample
from labelscan.engine.discover import discover
from labelscan.engine.schedule import Engine, count_files
from labelscan.listing import Listing, Selection
from labelscan.output.progress import progress_bar
from labelscan.presets import resolve_spec
from labelscan.report import Report


def scan(
    paths: Paths,
    classes: int | None = None,
    *,
    ignore: int | Iterable[int] | None = None,
    preset: str | None = None,
    spec: PathLike | None = None,
    reduce_zero_label: bool = False,
    glob: str | Iterable[str] | None = None,
    exclude: str | Iterable[str] | None = None,
    column: str | None = None,
    key: str | None = None,
    images: Paths | None = None,
    device: str = "auto",
    jobs: int | None = None,
    progress: bool = False,
) -> Report:
    """Counts the labels of every file under `paths`, and reports what is wrong with them.

    The arguments are those of `labelscan scan`. Faults in the data are findings; UsageError means
    that the scan could not run, as when a path is missing or holds no label files.
    """
    engine = Engine(device, jobs)
    spec_file = None if spec is None else os.fspath(spec)
    wanted = resolve_spec(classes, ignore, preset, spec_file, reduce_zero_label)
    selection = Selection(as_strings(glob), as_strings(exclude), column, key)
    listing = discover(as_roots(paths), selection, as_strings(images))
    if listing.spec_file and wanted.classes is None:
        wanted = resolve_spec(classes, ignore, preset, listing.spec_file, reduce_zero_label)
    with progress_bar(progress) as show_progress:
        census = count_files(listing.files, selection, engine, show_progress)
    return judge(with_unreachable(census, listing), wanted, listing, engine)


def with_unreachable(census: Census, listing: Listing) -> Census:
    if not listing.unreachable:
        return census
    faults = Census.of([Sample(path, error=cause) for path, cause in listing.unreachable.items()])
    return Census.concatenate([census, faults]).sorted_by_path()
