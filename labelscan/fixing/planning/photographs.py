"""Tells pictures from labels by their counts, so that no fix flattens a picture."""

from collections.abc import Container

import numpy as np

from labelscan.fixing.actions import Action
from labelscan.model.census import Census, Sample
from labelscan.model.spec import Spec
from labelscan.results.evidence import Evidence

_MANY_VALUES = 64
_SHORT_RUN = 4  # Labels in a run, on average. Masks have hundreds.
_BUSY = 0.6  # Runs for each label outside the background, as the check for not-a-mask has it
_NEARLY_ALL = 0.9


def busy_files(census: Census) -> set[str]:
    """Those that change at nearly every label outside a plain background, as a scan of a head does.

    So does a thin mask with soft edges, which only the diagnosis tells from them.
    """
    rows = np.flatnonzero(np.diff(census.offsets) > _MANY_VALUES)
    if not len(rows):
        return set()
    from labelscan.checks.diagnosis.texture import texture_of

    varied = census.take(rows)
    foreground = varied.sizes - np.maximum.reduceat(varied.counts, varied.offsets[:-1])
    uncounted = dict.fromkeys(range(len(rows)), 0)
    blended = texture_of(Evidence(varied, Spec(2), recounted=uncounted)).blended
    return set(varied.paths_at((varied.runs >= _BUSY * foreground) & ~blended))


def is_photograph(sample: Sample, action: Action, spec: Spec, busy: Container[str]) -> bool:
    """Many values in short runs, and nothing that vouches for them."""
    counts = sample.counts
    if len(counts.values) <= _MANY_VALUES or not sample.header.traits.is_grid:
        return False
    if len(sample.header.shape or (0, 0)) < 2 or not (_has_short_runs(sample) or sample.path in busy):
        return False
    if spec.classes and not counts.other and spec.in_range(counts.kinds, counts.values).mean() >= _NEARLY_ALL:
        return False
    return not action.vouches_for(sample)


def _has_short_runs(sample: Sample) -> bool:
    counts = sample.counts
    return counts.runs * _SHORT_RUN >= int(counts.counts.sum()) + (counts.other.count if counts.other else 0)
