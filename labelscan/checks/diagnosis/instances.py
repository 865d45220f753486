"""Masks that number objects, not classes."""

import re

import numpy as np

from labelscan.checks.diagnosis.columns import Found, files_holding, part, whole_totals
from labelscan.formats.registry import masks
from labelscan.model.census import Census
from labelscan.model.spec import Spec
from labelscan.model.values import Flags

_FEWEST_VALUES = 5  # In a typical file
_NAME_HINT = re.compile(r"instance|SegmentationObject|(?<![a-z])inst(?![a-z])", re.IGNORECASE)


def thousands_instances(census: Census, spec: Spec, among: Flags) -> Flags:
    """Files with ids such as 26000 and 26001: class * 1000 + instance, as in Cityscapes."""
    nothing = np.zeros(len(census), bool)
    first = max(1000, spec.stored_classes.stop)
    if census.totals.wholes().values.max(initial=0) < first:
        return nothing
    rows = among & masks(census)
    values = whole_totals(census, rows).values
    ids = values[(values >= first) & (values < 256_000) & ~np.isin(values, [*spec.stored_ignore, 65535])]
    follows = np.isin(ids - 1, ids)
    orderly = (follows | (ids % 1000 <= 1)) & (ids % 1000 < 500)
    is_legend = len(np.setdiff1d(values, spec.stored_ignore)) == spec.classes
    if is_legend or not follows.any() or orderly.mean() < 0.8:
        return nothing
    return files_holding(census, ids.tolist()) & rows


def counted_instances(census: Census, spec: Spec, suspects: Flags) -> Flags:
    """Files that number their objects 1, 2, 3 and so on, far past the classes, as those of cells do."""
    nothing = np.zeros(len(census), bool)
    rows = suspects & masks(census)
    if not rows.any():
        return nothing
    found = Found.of(census, rows)
    ids = [value for value in found.without(spec.stored_ignore) if value > 0]
    ends = census.paths_at(np.flatnonzero(rows)[[0, -1]])
    named_so = all(_NAME_HINT.search("/".join(path.split("/")[-2:])) for path in ends)
    if named_so and len(ids) > len(spec.stored_classes):
        return rows
    background = found.counts.get(0, 0) == max(found.counts.values(), default=0)
    crowded = np.median(np.diff(census.offsets)[rows]) >= _FEWEST_VALUES
    if not background or not crowded or len(ids) < max(8, 3 * len(spec.stored_classes)):
        return nothing
    # Objects of one kind are of a size, while classes such as organs differ a hundredfold.
    areas = [found.counts[value] / found.files[value] for value in ids]
    alike = max(areas) <= 8 * sum(areas) / len(areas)
    return rows if alike and (len(ids) >= 40 or _count_up_to_varying_ends(part(census, rows))) else nothing


def _count_up_to_varying_ends(census: Census) -> bool:
    highest = census.values[census.offsets[1:] - 1]
    gapless = highest == np.diff(census.offsets) - 1
    return bool(gapless.mean() >= 0.8 and len(np.unique(highest)) > 1)
