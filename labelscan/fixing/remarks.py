"""Completes a plan's report with what the user should know before trusting the result."""

import os
from collections import defaultdict

from labelscan.fixing.actions import Map
from labelscan.fixing.examine import Fate
from labelscan.fixing.plan import Plan
from labelscan.phrases import amount, first_few
from labelscan.values import Value


def complete_report(plan: Plan) -> None:
    report, fates, census = plan.report, plan.fates, plan.census
    report.changed = fates[Fate.CHANGE]
    report.already_converted = sorted(fates[Fate.CONVERTED] + fates[Fate.COPY])
    report._unchanged = len(fates[Fate.UNCHANGED])
    report.bytes_needed = sum(job.size for job in plan.jobs)
    units = {traits.unit for traits in census.traits.table if traits.dtype}
    report._unit = units.pop() if len(units) == 1 else "label"
    for fate in (Fate.COLOURS, Fate.AMBIGUOUS, Fate.EDITED):
        report.left_alone.update(dict.fromkeys(fates[fate], fate.value))
    report.notes += filter(None, [*_about_files(plan), _merges(plan), _still_out_of_range(plan)])


def _about_files(plan: Plan) -> list[str]:
    places = plan.examiner.places
    rewrites = [job for job in plan.jobs if job.row is not None]
    groups = {
        "left alone {} that look like photographs (--classes N vouches for labels)": plan.fates[
            Fate.PHOTOGRAPH
        ],
        "skipped {} with the content of a file that this fix has converted": plan.fates[Fate.COPY],
        "lossy files cannot hold exact labels, so a PNG of the same stem takes the place of {}": [
            job.path for job in rewrites if plan.census.traits[job.row or 0].format == "jpeg"
        ],
    }
    if places.in_place:
        groups["hard links from outside the selection keep the old labels of {}"] = [
            job.path for job in rewrites if job.links > len(job.entries)
        ]
        groups["links or mounts lead out of the named folder to {}, whose backups are kept there"] = [
            job.path
            for job in rewrites
            if places.home_of(os.path.dirname(job.entries[0].target)) not in places.named
        ]
    return [
        f"{text.format(amount(len(paths), 'file'))}: {first_few(paths, 3)}"
        for text, paths in groups.items()
        if paths
    ]


def _merges(plan: Plan) -> str | None:
    if not isinstance(plan.examiner.action, Map):
        return None
    sources: dict[Value, list[Value]] = defaultdict(list)
    for old, new in plan.table.items():
        sources[new].append(old)
    merged = [
        f"{first_few(sorted(olds, key=_order))} become {new}"
        for new, olds in sources.items()
        if len(olds) > 1
    ]
    return f"values merge: {'; '.join(merged[:3])}{' and others' * (len(merged) > 3)}" if merged else None


def _order(value: Value) -> tuple[bool, Value]:
    return isinstance(value, str), value


def _still_out_of_range(plan: Plan) -> str | None:
    spec = plan.examiner.spec
    if spec.classes is None:
        return None
    wholes = {new for new in plan.table.values() if isinstance(new, int)}
    bad = sorted(new for new in wholes if new not in spec.stored_classes and new not in spec.stored_ignore)
    return f"still out of range after the fix: {first_few(bad)}" if bad else None
