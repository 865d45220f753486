"""What lay within a scan's reach and was not judged."""

from labelscan.common import amount, first_few
from labelscan.results import Evidence, Unchecked

FAILING_STRICT = frozenset({"range", "unread-labels"})


def unchecked(evidence: Evidence) -> list[Unchecked]:
    listing, census, pairs = evidence.listing, evidence.census, evidence.pairs
    found = {}
    if evidence.spec.classes is None:
        found["range"] = "the range, for want of --classes"
    elif not census.sizes.any() and len(census):
        found["range"] = "the range, as no labels were counted"
    if paths := listing.unread_labels:
        found["unread-labels"] = f"the labels in {first_few(paths, 2)}; name them, or --exclude them"
    if folders := listing.images_beside:
        found["images"] = f"the fit to the images in {first_few(folders, 2)}; see --images"
    elif pairs and (failed := {*pairs.image_rows[pairs.images.unreadable[pairs.image_rows]].tolist()}):
        first = pairs.images[min(failed)]
        found["images"] = f"the size of {amount(len(failed), 'image')}, such as {first.path}: {first.error}"
    return [Unchecked(code, message) for code, message in found.items()]
