"""What was left alone: the members of containers, and the message for a scan that finds no labels."""

from dataclasses import replace

from labelscan.common import amount, first_few
from labelscan.model import HIDDEN, Census, Listing


def with_skipped_members(listing: Listing, census: Census) -> Listing:
    """Members are chosen while their container is counted, so the census brings the skipped ones."""
    skipped = {**listing.skipped, HIDDEN: listing.strays}
    for number, reason in enumerate(census.skipped.table):
        if reason:
            skipped[reason] = skipped.get(reason, []) + census.paths_at(census.skipped.ids == number)
    return replace(listing, strays=skipped.pop(HIDDEN), skipped=skipped)


def describe_nothing(listing: Listing, *hints: str) -> str:
    parts = [f"no label files in {first_few(listing.roots or listing.files)}"]
    parts += [f"{path}: {cause}" for path, cause in listing.unreachable.items()]
    if listing.selection.glob or listing.selection.exclude:
        parts.append("check --glob and --exclude")
    for reason, paths in {**listing.skipped, HIDDEN: listing.strays}.items():
        if paths:
            parts.append(f"skipped {amount(len(paths), 'path')} ({reason}): {first_few(paths, 2)}")
    return "; ".join([*parts, *hints])
