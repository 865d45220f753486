"""From a census to the evidence that checks look at."""

from dataclasses import replace
from functools import partial

from labelscan.common.errors import UsageError
from labelscan.counting.locate import locate_bad_labels
from labelscan.counting.recount import recount_others
from labelscan.counting.schedule import ComputeOptions
from labelscan.discovery.skipped import describe_nothing, with_skipped_members
from labelscan.fixing.journal.unfinished import unfinished_notes
from labelscan.model.census import Census
from labelscan.model.listing import Listing
from labelscan.model.spec import Spec
from labelscan.model.splits import folders_of
from labelscan.results.changes import BaselineDiff
from labelscan.results.evidence import Evidence


def gather_evidence(
    counted: Census,
    spec: Spec,
    listing: Listing,
    compute: ComputeOptions,
    images: Census | None = None,
    changes: BaselineDiff | None = None,
) -> Evidence:
    """`images` holds the headers of the listing's images. Without it, they are read here."""
    counted = counted.with_unreachable(listing.unreachable).with_ordered_tables()
    census, listing = counted.without_skipped(), with_skipped_members(listing, counted)
    if len(census) < len(counted) and all(traits.detail("members") for traits in census.traits.table):
        raise UsageError(describe_nothing(listing, "--glob or --key picks members"))
    notes = []
    if features := next(filter(None, (traits.detail("features") for traits in census.traits.table)), None):
        notes.append(
            f"Checked only the framing and counts of records; --key picks the labels from {features}"
        )
    if listing.spec_file and spec.file != listing.spec_file:
        notes.append(f"Did not use {listing.spec_file}, as the arguments give the classes")
    pairs = None
    if listing.images:
        from labelscan.counting.headers import read_headers
        from labelscan.discovery.pairing.pairs import pair

        headers_of = partial(read_headers, compute=compute) if images is None else lambda paths: images
        pairs, pair_notes = pair(census, listing, headers_of)
        notes += pair_notes
    notes += unfinished_notes(listing.roots, folders_of(census.paths).table)
    recounted = recount_others(census, spec, listing.selection, compute.jobs)
    evidence = Evidence(census, spec, listing.noting(*notes), recounted, pairs=pairs, changes=changes)
    places = locate_bad_labels(evidence)
    return replace(evidence, places=places) if places else evidence
