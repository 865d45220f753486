"""The cure for black-and-white masks whose edges were smeared by resampling or lossy compression."""

import numpy as np

from labelscan.checks.diagnosis.texture import extreme_channels
from labelscan.checks.support.remedy import Remedy
from labelscan.formats.registry import masks
from labelscan.model.values import Flags
from labelscan.results.evidence import Evidence
from labelscan.results.findings import Cure


def threshold_remedy(evidence: Evidence, rows: Flags) -> tuple[Flags, Remedy | None]:
    """Those of `rows` that are nearly all black or white, and the remedy if that is all that is wrong."""
    census, spec = evidence.census, evidence.spec
    if spec.classes != 2 or spec.reduce_zero_label or any(0 <= value <= 255 for value in spec.ignore):
        return np.zeros(len(census), bool), None
    brightest, darkest = extreme_channels(census)
    black = census.count_per_file((brightest >= 0) & (brightest < 32))
    white = census.count_per_file((darkest >= 224) & (brightest <= 255))
    pure_black = census.count_per_file(brightest == 0)
    ones = census.count_per_file(brightest == 1)
    grey = census.sizes - black - white
    curable = rows & masks(census) & census.traits.where(lambda traits: traits.dtype == "uint8")
    # A region of 1 or of mid-grey is a class, which a threshold would wipe out.
    # Lossy noise makes several runs for each pixel of edge.
    edge = np.where(census.traits.where(lambda traits: traits.lossy), census.runs // 8, census.runs)
    curable &= (ones <= 2 * census.runs) & (grey <= 4 * edge) & (5 * grey <= 2 * census.sizes)
    curable &= (white > 0) | (pure_black == census.sizes)
    if not white[curable].any():
        return curable, None
    return curable, Remedy(Cure("--threshold", 128), census.sizes > 0)
