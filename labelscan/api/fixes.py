"""Repairing a dataset on disk."""

import os
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace

from labelscan.api.arguments import PathLike, Paths, as_roots, as_strings
from labelscan.common.errors import UsageError
from labelscan.counting.cluster import count_on
from labelscan.counting.pool import Pool, usable_cores
from labelscan.counting.schedule import ComputeOptions
from labelscan.counting.skipped import set_aside_skipped
from labelscan.discovery.discover import discover
from labelscan.fixing.journal.reach import known_runs
from labelscan.fixing.lock import locked_for_fix
from labelscan.fixing.planning.choice import chosen_flag, make_action
from labelscan.fixing.planning.destinations import Places
from labelscan.fixing.planning.disk_space import check_room
from labelscan.fixing.planning.mapping import MapSource
from labelscan.fixing.planning.request import Request
from labelscan.fixing.summary import FixReport
from labelscan.fixing.writing.writer import Writer
from labelscan.model.census import Census
from labelscan.model.findings import Finding
from labelscan.model.listing import Selection
from labelscan.output.progress import progress_bar
from labelscan.presets import IMAGEFOLDER, resolve_spec


def fix(
    paths: Paths,
    mapping: MapSource | None = None,
    *,
    shift: int | None = None,
    threshold: float | None = None,
    round: bool = False,
    clamp: bool = False,
    to_ignore: bool = False,
    auto: bool = False,
    write: bool = False,
    out: PathLike | None = None,
    rename: str | None = None,
    force: bool = False,
    classes: int | None = None,
    ignore: int | Iterable[int] | None = None,
    preset: str | None = None,
    spec: PathLike | None = None,
    reduce_zero_label: bool = False,
    glob: str | Iterable[str] | None = None,
    exclude: str | Iterable[str] | None = None,
    column: str | None = None,
    key: str | None = None,
    device: str = "auto",
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> FixReport:
    """Applies one action to the labels under `paths`. Without `write` or `out` this is a dry run.

    The arguments are those of `labelscan fix`, and `mapping` also takes a dict. UsageError means that the
    fix was refused, or that it stopped; either way each file is wholly old or wholly new.
    """
    given = {"--map": mapping, "--shift": shift, "--threshold": threshold, "--round": round}
    given |= {"--clamp": clamp, "--to-ignore": to_ignore, "--auto": auto}
    flag = chosen_flag(given)
    if write and out is not None:
        raise UsageError("--write changes the files in place and --out writes a copy; pass one of them")
    compute, spec_file = ComputeOptions(device, jobs), None if spec is None else os.fspath(spec)
    wanted = resolve_spec(classes, ignore, preset, spec_file, reduce_zero_label)
    if wanted.preset == IMAGEFOLDER:
        raise UsageError("class folders are not rewritten; add or rename folders")
    listing = discover(as_roots(paths), Selection(as_strings(glob), as_strings(exclude), column, key))
    if listing.spec_file and wanted.classes is None:
        wanted = resolve_spec(classes, ignore, preset, listing.spec_file, reduce_zero_label)

    def diagnose(census: Census) -> list[Finding]:
        from labelscan.api.judging import judge

        return judge(census, wanted, replace(listing, images=[]), compute).findings

    action = None if auto else make_action(flag, given[flag], wanted)
    places = Places(listing.roots, None if out is None else os.fspath(out), rename)
    request = Request(action, wanted, listing, places, force, diagnose)
    return _carry_out(request, write or out is not None, compute, scheduler, progress)


def _carry_out(
    request: Request, write: bool, compute: ComputeOptions, scheduler: str | None, progress: bool
) -> FixReport:
    files = request.files()
    folders = request.places.folders_of(files)
    pool = Pool(compute.jobs or usable_cores())
    with locked_for_fix(request.places, folders) if write else nullcontext():
        runs = known_runs(request.listing.roots, folders)
        files = request.with_unfinished(files, runs)
        with progress_bar(progress) as show_progress:
            census = count_on(scheduler, files, request.listing.selection, compute, show_progress)
        plan = request.plan(set_aside_skipped(census, request.listing), runs, pool)
        if write:
            check_room(plan)
            with progress_bar(progress) as show_progress:
                Writer(plan, pool).write(show_progress)
            plan.report.written = True
    return plan.report
