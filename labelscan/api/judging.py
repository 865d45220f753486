"""From a census to a report."""

from dataclasses import replace

from labelscan.checks import run_checks
from labelscan.counting.locate import locate_bad_labels
from labelscan.counting.recount import recount_others
from labelscan.counting.schedule import ComputeOptions
from labelscan.counting.skipped import set_aside_skipped
from labelscan.fixing.journal.unfinished import unfinished_notes
from labelscan.model.census import Census
from labelscan.model.changes import BaselineDiff
from labelscan.model.evidence import Evidence
from labelscan.model.listing import Listing
from labelscan.model.report import Report
from labelscan.model.spec import Spec


def judge(
    census: Census,
    spec: Spec,
    listing: Listing,
    compute: ComputeOptions,
    images: Census | None = None,
    changes: BaselineDiff | None = None,
) -> Report:
    """`images` holds the headers of the listing's images. Without it, they are read here."""
    listing = _copied(listing)
    census = set_aside_skipped(census, listing)
    if listing.spec_file and spec.file != listing.spec_file:
        listing.notes.append(f"Did not use {listing.spec_file}, as the arguments give the classes")
    pairs = None
    if listing.images:
        from labelscan.discovery.pairing.pairs import pair

        pairs, notes = pair(census, listing, compute, images)
        listing.notes += notes
    recounted = recount_others(census, spec, listing.selection, compute.jobs)
    evidence = Evidence(census, spec, listing, recounted, pairs=pairs, changes=changes)
    if places := locate_bad_labels(evidence):
        evidence = replace(evidence, places=places)
    listing.notes += unfinished_notes(listing.roots, evidence.folders.table)
    return Report(evidence, run_checks(evidence))


def _copied(listing: Listing) -> Listing:
    """A copy to add remarks to, as one listing may be judged several times."""
    skipped = {reason: [*paths] for reason, paths in listing.skipped.items()}
    return replace(listing, notes=[*listing.notes], strays=[*listing.strays], skipped=skipped)
