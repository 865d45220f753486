"""What lay within a scan's reach and was not judged."""

import numpy as np

from labelscan.checks import is_subset
from labelscan.checks.values.positions import fitted
from labelscan.common import amount, first_few
from labelscan.formats.registry import masks
from labelscan.model import DETAIL, FAILED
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
    if len(census) > 1 and is_subset(evidence):
        found["dataset"] = "missing classes and empty masks, as the files were named one by one"
    if reason := _unchecked_positions(evidence):
        found["positions"] = reason
    if evidence.deep and pairs and masks(census).any() and (reason := _unchecked_fits(evidence)):
        found["misaligned"] = f"whether masks fit their images: cannot tell, as {reason}"
    return [Unchecked(code, message) for code, message in found.items()]


def _unchecked_positions(evidence: Evidence) -> str | None:
    census, images = evidence.census, evidence.images
    if not evidence.deep:
        return "positions, which --deep checks" if len(images) or masks(census).any() else None
    rows = masks(census) & (census.sizes > 0) & (census.fingerprints == 0)
    paths = census.paths_at(rows) + images.paths_at((images.edges[:, DETAIL] == FAILED) & ~images.unreadable)
    return f"positions in {first_few(paths, 2)}, for their size or form" if paths else None


def _unchecked_fits(evidence: Evidence) -> str | None:
    rows, usual = fitted(evidence)
    if not rows.any():
        return "only upright pictures with edges are compared"
    if usual is None:
        return "this set's edges say too little"
    assert evidence.pairs
    paired = np.unique(evidence.pairs.label_rows)
    left = paired[~rows[paired] & (evidence.census.distinct[paired] > 1)]
    return f"{first_few(evidence.census.paths_at(left), 2)} could not be compared" if len(left) else None
