"""Completes a plan's report with what the user should know before trusting the result."""

import os
from collections import defaultdict
from collections.abc import Iterator

from labelscan.common.phrases import amount, first_few
from labelscan.fixing.planning.actions import Map
from labelscan.fixing.planning.examine import LEFT_ALONE, Fate
from labelscan.fixing.planning.plan import Plan
from labelscan.model.census import Census
from labelscan.model.listing import Listing
from labelscan.model.values import Value


def complete_report(plan: Plan, census: Census, listing: Listing) -> None:
    """`census` has all the files, also those that the action is not for."""
    report, fates = plan.report, plan.fates
    report.changed = fates[Fate.CHANGE]
    report.already_converted = sorted(fates[Fate.CONVERTED] + fates[Fate.COPY])
    report._unchanged = len(fates[Fate.UNCHANGED])
    report.bytes_needed = sum(job.size for job in plan.jobs)
    units = {traits.unit for traits in census.traits.table if traits.dtype}
    report._unit = units.pop() if len(units) == 1 else "label"
    errors = zip(census.paths, census.errors.tolist(), strict=True)
    report.left_alone = listing.unreachable | {path: error for path, error in errors if error}
    for fate in LEFT_ALONE:
        report.left_alone.update(dict.fromkeys(fates[fate], fate.value))
    report.notes += listing.notes
    for reason, paths in listing.skipped.items():
        report.notes += about(f"skipped {{}} ({reason})", sorted(set(paths).difference(census.paths)), "path")
    report.notes += [*_about_files(plan), *_merges(plan), *_still_out_of_range(plan)]


def about(text: str, paths: list[str], noun: str = "file") -> list[str]:
    """A note with the number of the paths in place of {}, or none if there are no paths."""
    return [f"{text.replace('{}', amount(len(paths), noun), 1)}: {first_few(paths, 3)}"] if paths else []


def _about_files(plan: Plan) -> Iterator[str]:
    places = plan.examiner.places
    yield from about(
        "skipped {} with the content of a file that this fix has converted", plan.fates[Fate.COPY]
    )
    jpegs = [
        job.path for job in plan.jobs if job.row is not None and plan.census.traits[job.row].format == "jpeg"
    ]
    yield from about("JPEG cannot hold exact labels, so a PNG of the same stem takes the place of {}", jpegs)
    if not places.in_place:
        return
    if not plan.examiner.history.unfinished(same=True):  # Its backups are links too.
        linked = [job.path for job in plan.jobs if job.links > len(job.entries)]
        yield from about("hard links from outside the selection keep the old labels of {}", linked)
    homes = {job.path: places.home_of(os.path.dirname(job.entries[0].target)) for job in plan.jobs}
    outside = [path for path, home in homes.items() if home not in places.named]
    yield from about("links or mounts lead out of the named folder to {}, with backups there", outside)


def _merges(plan: Plan) -> Iterator[str]:
    sources: dict[tuple[Value, type], list[Value]] = defaultdict(list)
    for old, new in plan.table.items():
        sources[new, type(old)].append(old)
    merged = [
        f"{first_few(sorted(olds))} become {new}" for (new, _), olds in sources.items() if len(olds) > 1
    ]
    if merged and isinstance(plan.examiner.action, Map):
        yield f"values merge: {'; '.join(merged[:3])}{'; and more' if len(merged) > 3 else ''}"


def _still_out_of_range(plan: Plan) -> Iterator[str]:
    spec = plan.examiner.spec
    wholes = {new for new in plan.table.values() if isinstance(new, int)}
    bad = sorted(new for new in wholes if new not in spec.stored_classes and new not in spec.stored_ignore)
    if bad and spec.classes is not None:
        yield f"still out of range after the fix: {first_few(bad)}"
