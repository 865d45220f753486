"""Discovery goes by names. Where those leave photographs in the place of labels, a few are read to tell."""

from collections.abc import Sequence
from contextlib import suppress

from labelscan.checks.diagnosis.texture import photographs
from labelscan.common import UsageError
from labelscan.counting.cluster import count_on
from labelscan.counting.schedule import ComputeOptions
from labelscan.discovery.discover import discover
from labelscan.discovery.imagefolder import root_of_class_folders
from labelscan.discovery.layouts.names import sample
from labelscan.discovery.picking import BESIDE
from labelscan.discovery.unread import lies_among_labels, refusal, unread_form
from labelscan.formats.registry import suffixes_of
from labelscan.model import Listing, Selection

_PROBED_FILES = 24
_MOSTLY = 0.75  # A drawing or a blank frame is no photograph.


def find_labels(roots: Sequence[str], selection: Selection, images: Sequence[str] = ()) -> Listing:
    """Photographs give way to the labels beside them, unless their place says that they should be masks."""
    listing = discover(roots, selection, images)
    if selection.glob or listing.images or any(map(lies_among_labels, sample(listing.files))):
        return listing
    form, unread = unread_form(listing)
    has_others = any(reason.startswith(BESIDE) for reason in listing.skipped)
    if (has_others or unread) and not root_of_class_folders(listing) and are_photographs(listing):
        if listing.unread_labels or not unread:
            with suppress(UsageError):
                return discover(roots, selection, images, without_pictures=True)
        if unread:
            raise refusal(form, unread)
    return listing


def are_photographs(listing: Listing) -> bool:
    """Judged by a few files from all over the listing."""
    some = listing.files[:: len(listing.files) // _PROBED_FILES + 1]
    if not some or not all(path.lower().endswith(suffixes_of("picture")) for path in some):
        return False
    return bool(photographs(count_on(some, listing.selection, ComputeOptions("cpu"))).mean() >= _MOSTLY)
