"""Tells pictures and blended masks from crisp masks, by each file's histogram and its number of runs.

The run count measures how much edge a file has. A region's value covers far more pixels than that,
a blend at the edges covers about as many, and in a photograph nearly every pixel starts a run.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labelscan.checks.diagnosis.columns import (
    as_int64,
    files_with,
    has_colour_channels,
    is_float,
    with_neighbours,
)
from labelscan.checks.diagnosis.voids import USUAL_VOIDS
from labelscan.formats.registry import masks
from labelscan.model.census import Census
from labelscan.model.spec import Spec
from labelscan.model.values import ROUND_TOLERANCE, Flags, Integers, Kind
from labelscan.results.evidence import Evidence

_FILES_PER_STEP = 4096
_FEWEST_BLENDS = 3
_MANY_VALUES = 24
_MOST_TINT = 24  # Between the channels of a grey that went through an editor or JPEG
_MOST_VALUES_IN_SHORT_RUNS = 64
_SHORT_RUN = 4  # Pixels in a run, on average. Masks have hundreds.
_USUAL_RUN = 25  # Pixels; stands in where the runs were not counted


@dataclass(frozen=True)
class Texture:
    pictures: Flags  # Photographs, scans and probability maps
    blended: Flags  # Masks with in-between values along their edges
    coloured: Flags  # Masks whose values are colours


def texture_of(evidence: Evidence) -> Texture:
    census = evidence.census
    distinct = np.diff(census.offsets)
    coloured = np.zeros(len(census), bool)
    coloured[distinct > 0] = census.kinds[census.offsets[1:][distinct > 0] - 1] >= Kind.RGB.value
    countless = census.others.where(bool) | (distinct > 256)
    pictures = coloured & countless & ((census.runs == 0) | (2 * census.runs > census.sizes))
    blended = coloured & ~pictures & (distinct >= _MANY_VALUES)
    if blended.any():
        brightest, darkest = extreme_channels(census)
        tinted = census.count_per_file((brightest - darkest > _MOST_TINT) | (brightest < 0))
        blended &= (100 * tinted <= census.sizes) & census.others.where(lambda other: other is None)
        coloured &= ~blended
    numbers = np.flatnonzero(_worth_a_look(evidence, distinct) & ~coloured & ~blended)
    for start in range(0, len(numbers), _FILES_PER_STEP):
        some = numbers[start : start + _FILES_PER_STEP]
        histograms = _Histograms(census.take(some), evidence.spec)
        blended[some] = histograms.blended()
        pictures[some] = histograms.busy() & ~blended[some]
    return Texture(pictures, blended, _with_greys(evidence, coloured & ~pictures) & ~pictures & ~blended)


def photographs(census: Census) -> Flags:
    """Which files are photographs, scans or probability maps, whatever the spec."""
    rows = np.flatnonzero(np.diff(census.offsets) >= _MANY_VALUES)
    found = np.zeros(len(census), bool)
    uncounted = dict.fromkeys(range(len(rows)), 0)
    found[rows] = texture_of(Evidence(census.take(rows), Spec(2), recounted=uncounted)).pictures
    return found


def _with_greys(evidence: Evidence, coloured: Flags) -> Flags:
    """Adds the colour masks that happen to be black, white and grey, and so were counted as numbers."""
    census = evidence.census
    greys = (
        census.traits.where(lambda traits: has_colour_channels(traits) and traits.channels >= 3) & ~coloured
    )
    if coloured.sum() < greys.sum() // 20 or not coloured.any() or not greys.any():
        return coloured
    indices = files_with(census, ~evidence.bad_entries & ~census.entries_among([0, 255]))
    return coloured | (greys & ~indices & with_neighbours(evidence.folders.ids, coloured))


def _worth_a_look(evidence: Evidence, distinct: Integers) -> Flags:
    """Spares the usual faulty dataset a look at each file's histogram."""
    census = evidence.census
    bad_values = np.count_nonzero(evidence.bad_totals)
    rows = (distinct >= _FEWEST_BLENDS + 2) & (evidence.out_of_range > 0) & (bad_values >= _FEWEST_BLENDS)
    if not rows.any():
        return np.asarray(rows)
    rows &= masks(census)
    last = census.offsets[1:][rows] - 1
    highest, below = census.values[last], census.values[last - 1]
    near_a_void = np.isin(highest, _far_values(evidence.spec)) & (below > highest // 2)
    unusual = (census.values[census.offsets[:-1][rows]] < 0) | is_float(census.totals.kinds).any()
    many = (distinct[rows] >= _MANY_VALUES) & (bad_values >= _MANY_VALUES)
    rows[rows] = near_a_void | unusual | many
    return np.asarray(rows)


def _far_values(spec: Spec) -> list[int]:
    """Those that lie far from the classes, so that blending them leaves a trail."""
    return [*USUAL_VOIDS, *as_int64(spec.stored_ignore)]


def extreme_channels(census: Census) -> tuple[Integers, Integers]:
    """Each entry's brightest and darkest, with -1 for what is neither a whole number nor an 8-bit colour."""
    kinds, values = census.kinds, census.values
    if not kinds.any():
        return values, values
    grey = np.where(kinds == Kind.WHOLE.value, values, -1)
    channels = np.stack([values >> shift & 255 for shift in (0, 8, 16)])
    coloured = kinds == Kind.RGB.value
    return np.where(coloured, channels.max(0), grey), np.where(coloured, channels.min(0), grey)


def numbers_of(kinds: NDArray[np.uint8], values: Integers) -> NDArray[np.float64]:
    if not kinds.any():
        return values.astype(np.float64)
    return np.where(is_float(kinds), values.astype(np.int64).view(np.float64), values)


def distance_to_whole(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """nan for numbers that are not finite."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.abs(numbers - np.rint(numbers)))


class _Histograms:
    """Files that each have several entries."""

    def __init__(self, census: Census, spec: Spec) -> None:
        self._spec = spec
        self._first, self._last = census.offsets[:-1], census.offsets[1:] - 1
        self._lengths = np.diff(census.offsets)
        self._counts, self._sizes = census.counts, census.sizes
        self._numbers = numbers_of(census.kinds, census.values)
        self._bad = ~spec.in_range(census.kinds, census.values)
        self._unlisted = np.array([other.count if other else 0 for other in census.others.table])[
            census.others.ids
        ]
        self._counted_runs = census.runs
        self._runs = np.where(census.runs > 0, census.runs, self._sizes // _USUAL_RUN)
        self._foreground = self._sizes - np.maximum.reduceat(self._counts, self._first)

    def _sum(self, entries: Flags | Integers) -> NDArray[np.int64]:
        return np.add.reduceat(entries, self._first, dtype=np.int64)

    def busy(self) -> Flags:
        """Many bad values, and a new one at nearly every pixel that is not background."""
        bad_values = self._sum(self._bad)
        countless = (bad_values > 1000) | (self._unlisted > 0)
        changing = self._counted_runs >= np.where(countless, 0.3, 0.6) * self._foreground
        changing |= (self._lengths > _MOST_VALUES_IN_SHORT_RUNS) & (
            _SHORT_RUN * self._counted_runs >= self._sizes
        )
        return np.asarray((bad_values >= _MANY_VALUES) & changing)

    def blended(self) -> Flags:
        inner = self._bad.copy()
        inner[self._first] = inner[self._last] = False
        thin = inner & (self._counts <= np.repeat(2 * self._runs, self._lengths))
        blends, pixels = self._sum(thin), self._sum(self._counts * thin) + self._unlisted
        only_edges = (blends >= _FEWEST_BLENDS) & (6 * (self._sum(inner) - blends) <= blends)
        few = (pixels <= 2 * self._runs) & (20 * pixels >= self._counted_runs)
        only_edges &= np.where(blends < 8, few, pixels <= 4 * self._runs) & (2 * pixels < self._sizes)
        only_edges &= (blends <= 1000) | (3 * self._runs < self._sizes)
        if not only_edges.any():
            return np.asarray(only_edges)
        return np.asarray(only_edges & (self._has_fractions(thin) | self._bridge_a_gap(thin, blends, pixels)))

    def _has_fractions(self, thin: Flags) -> Flags:
        """Fractions between at least two whole values that fill regions."""
        fractions = self._sum(thin & (distance_to_whole(self._numbers) > ROUND_TOLERANCE))
        solid = (distance_to_whole(self._numbers) < 1e-3) & ~thin
        return np.asarray(
            (fractions >= _FEWEST_BLENDS)
            & (self._sum(self._counts * solid) > 0.5 * self._sizes)
            & (self._sum(solid) >= 2)
        )

    def _bridge_a_gap(self, thin: Flags, blends: Integers, pixels: Integers) -> Flags:
        """The blends spread between the two extremes, of which one is far out and fills a region."""
        lowest, highest = self._numbers[self._first], self._numbers[self._last]
        far = np.where(-lowest > highest, self._first, self._last)
        far_count = self._counts[far].astype(np.int64)
        stands_out = (20 * far_count >= self._foreground) & (far_count * blends >= 5 * pixels)
        solid = (2 * far_count >= self._runs) | stands_out
        usual = np.isin(self._numbers[far], _far_values(self._spec))
        regions = self._sum(self._counts > np.repeat(2 * self._runs, self._lengths))
        unusual = (
            (blends >= _MANY_VALUES) & (regions <= (self._spec.classes or 0)) & (pixels <= 2.5 * self._runs)
        )
        with np.errstate(invalid="ignore", over="ignore"):
            upper = self._numbers > np.repeat((lowest + highest) / 2, self._lengths)
        above = self._sum(thin & upper)
        return np.asarray(solid & (usual | unusual) & (above > 0) & (above < blends))
