"""Members that were left alone. They are census rows until judging, so that caches and shards keep them."""

import numpy as np

from labelscan.common.errors import UsageError
from labelscan.common.phrases import amount, first_few
from labelscan.model.census import Census
from labelscan.model.column import Column
from labelscan.model.listing import Listing
from labelscan.model.traits import Traits
from labelscan.model.values import NO_COUNTS, Flags

HIDDEN = "hidden"
_SKIPPED = "skipped"


def uncounted(paths: list[str], traits: Traits) -> Census:
    rows = len(paths)
    return Census(
        paths,
        np.zeros(rows + 1, np.int64),
        NO_COUNTS.kinds,
        NO_COUNTS.values.astype(np.int32),
        NO_COUNTS.counts.astype(np.int32),
        np.zeros(rows, np.int64),
        Column.filled(None, rows),
        Column.filled(traits, rows),
        Column.filled(None, rows),
        Column.filled(None, rows),
        Column.filled("general", rows),
    )


def skipped_rows(paths: list[str], reason: str) -> Census:
    return uncounted(paths, Traits(_SKIPPED, details=(("reason", reason),)))


def without_skipped(census: Census) -> Census:
    skipped = _is_skipped(census)
    return census.take(np.flatnonzero(~skipped)) if skipped.any() else census


def set_aside_skipped(census: Census, listing: Listing) -> Census:
    """Moves the skipped rows to the listing, and notes there what was not checked."""
    for number, traits in enumerate(census.traits.table):
        if traits.format == _SKIPPED:
            paths, reason = census.paths_at(census.traits.ids == number), str(traits.detail("reason"))
            if reason == HIDDEN:
                listing.strays += paths
            else:
                listing.skip(reason, paths)
    kept = without_skipped(census)
    if len(kept) < len(census) and all(traits.detail("members") for traits in kept.traits.table):
        raise UsageError(_describe_nothing(listing))
    features = next(filter(None, (traits.detail("features") for traits in kept.traits.table)), None)
    note = f"Checked only the framing and counts of records; --key picks the labels from {features}"
    if features and note not in listing.notes:
        listing.notes.append(note)
    return kept


def _is_skipped(census: Census) -> Flags:
    return census.traits.where(lambda traits: traits.format == _SKIPPED)


def _describe_nothing(listing: Listing) -> str:
    parts = [f"no label files in {first_few(listing.roots or listing.files)}"]
    for reason, paths in {**listing.skipped, HIDDEN: listing.strays}.items():
        if paths:
            parts.append(f"skipped {amount(len(paths), 'path')} ({reason}): {first_few(paths, 2)}")
    return "; ".join([*parts, "--glob or --key picks members"])
