"""The spec that would fit a dataset that was scanned without one."""

from labelscan.checks.diagnosis.voids import voids_among
from labelscan.model import Kind, Totals
from labelscan.results import Evidence

_MOST_NEGATIVE = 2  # More of them are no markers of unlabelled data.
_LEAD = "No --classes given."


def fitting_spec(evidence: Evidence, totals: Totals) -> str:
    """`totals` has the values as the loader yields them."""
    if not len(totals):
        return f"{_LEAD} No labels were counted."
    if (totals.kinds >= Kind.RGB).any():
        return f"{_LEAD} None would fit, as there are colours in place of class numbers."
    if (totals.kinds != Kind.WHOLE).any():
        return f"{_LEAD} None would fit, as some values are no class numbers."
    if evidence.census.overfull.any() or (totals.values < 0).sum() > _MOST_NEGATIVE:
        return f"{_LEAD} These values do not look like class numbers."
    values: list[int] = totals.values.tolist()
    if values == [0, 255] and not evidence.spec.reduce_zero_label:
        # --classes 1 --ignore 255 would fit too, and hide the foreground.
        return f"{_LEAD} These look like black-and-white masks: try --classes 2"
    markers = {*evidence.spec.ignore, *(traits.nodata for traits in evidence.census.traits.table)} - {0}
    if values[-1] - 1 not in values:
        markers |= voids_among(values) & {values[-1]}
    void = [value for value in values if value < 0 or value in markers]
    classes = [value for value in values if value not in void]
    count = max(classes, default=0) + 1
    options = " ".join([f"--classes {count}", *(f"--ignore {value}" for value in void)])
    caveat = f", though they use only {len(classes):,}" if len(classes) < count else ""
    return f"{_LEAD} The values would fit {options}{caveat}"
