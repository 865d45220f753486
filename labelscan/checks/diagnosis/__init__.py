"""Works out once which cause explains which files, so that the checks never contradict each other.

Files that are no crisp index masks are set apart first. The values of the rest are then explained as
fills, voids, strays and at most one numbering. What nothing explains stays a plain out-of-range.
"""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from labelscan.checks.diagnosis.columns import Found, as_int64, files_with, is_float
from labelscan.checks.diagnosis.instances import counted_instances, thousands_instances
from labelscan.checks.diagnosis.nodata import Nodata, nodata_of
from labelscan.checks.diagnosis.numbering import Question
from labelscan.checks.diagnosis.rarity import slips, specks, stray_values
from labelscan.checks.diagnosis.scope import Match, Search
from labelscan.checks.diagnosis.texture import Texture, distance_to_whole, numbers_of, texture_of
from labelscan.checks.diagnosis.voids import voids_among
from labelscan.model.spec import Spec
from labelscan.model.values import Flags
from labelscan.results.evidence import Evidence

_MOST_STRAYS_IN_A_FILE = 3


@dataclass(frozen=True)
class Values:
    """Bad values with one cause, and the files that have them."""

    values: list[int]
    rows: Flags


@dataclass(frozen=True)
class Diagnosis:
    texture: Texture
    nodata: Nodata
    thousands: Flags  # Files of class * 1000 + instance
    counted: Flags  # Files in which each object has its own number
    match: Match | None
    more_classes: Question | None  # Where the values are fine and there are just more classes
    beyond: Values  # The values of those classes
    voids: Values
    strays: Values
    misnumbered: bool  # The values in range cannot be taken for their classes either.


_DIAGNOSES: WeakKeyDictionary[Evidence, Diagnosis] = WeakKeyDictionary()


def diagnose(evidence: Evidence) -> Diagnosis | None:
    """None where nothing is out of range."""
    if evidence.spec.classes is None or not evidence.out_of_range.any():
        return None
    if evidence not in _DIAGNOSES:
        _DIAGNOSES[evidence] = _diagnose(evidence)
    return _DIAGNOSES[evidence]


def _diagnose(evidence: Evidence) -> Diagnosis:
    census, spec = evidence.census, evidence.spec
    texture = texture_of(evidence)
    crisp = (census.sizes > 0) & ~(texture.pictures | texture.coloured | texture.blended)
    crisp &= ~census.traits.where(lambda traits: traits.lossy)
    nodata = nodata_of(evidence, ~texture.pictures)
    thousands = thousands_instances(census, spec, crisp)
    pool = crisp & ~(fractional_files(evidence) | thousands | nodata.apart)

    search = Search(evidence, pool)
    found = search.found
    bad = set(found.bad(spec)) - nodata.fills
    voids = voids_among(bad) - slips(found, spec)
    strays = (_strays(search, spec) & bad) - voids
    match = search.match(nodata.fills, voids, strays)
    if match and texture.blended.any():
        match, texture = _with_false_blends(evidence, match, texture, voids)
    counted = counted_instances(census, spec, search.holding(set() if match else bad - voids))
    more_classes = None if match or counted.any() else _more_classes(spec, found, bad - voids, strays)
    beyond = bad.intersection(more_classes.values) if more_classes else set()
    renumbered = {old for old, new in match.numbering.mapping.items() if old != new} if match else set()
    voids, strays = voids - renumbered, strays - renumbered - beyond
    if not match and bad - voids - strays - beyond:
        strays = set()  # Among unexplained values, the rare ones are nothing special.
    mostly_apart = 2 * pool.sum() < np.count_nonzero(census.sizes)
    return Diagnosis(
        texture,
        nodata,
        thousands,
        counted,
        match,
        more_classes,
        beyond=Values(sorted(beyond), search.holding(beyond)),
        voids=Values(sorted(voids), search.holding(voids)),
        strays=Values(sorted(strays), search.holding(strays)),
        misnumbered=bool(bad - voids - strays or match or mostly_apart),
    )


def _strays(search: Search, spec: Spec) -> set[int]:
    """A file with many values of its own is numbered differently, which is no slip."""
    found = search.found
    tiny = specks(found, spec)
    regions = stray_values(found, spec) - tiny
    held = sum(found.files[value] for value in regions)
    return tiny if held > _MOST_STRAYS_IN_A_FILE * search.holding(regions).sum() else tiny | regions


def _with_false_blends(
    evidence: Evidence, match: Match, texture: Texture, voids: set[int]
) -> tuple[Match, Texture]:
    """Small regions pass for blends, until their values turn out to be the other files' classes."""
    census = evidence.census
    known = as_int64([*match.numbering.mapping, *voids, *evidence.spec.ignore])
    crisp = texture.blended & ~files_with(census, ~census.entries_among(known))
    crisp &= ~census.traits.where(lambda traits: traits.lossy)
    return replace(match, rows=match.rows | crisp), replace(texture, blended=texture.blended & ~crisp)


def fractional_files(evidence: Evidence) -> Flags:
    census = evidence.census
    if not is_float(census.totals.kinds).any():
        return np.zeros(len(census), bool)
    return files_with(census, distance_to_whole(numbers_of(census.kinds, census.values)) > 0)


def _more_classes(spec: Spec, found: Found, bad: set[int], strays: set[int]) -> Question | None:
    """The bad values carry on where the classes end, with few gaps."""
    if bad <= strays:
        return None
    for beyond in (bad, bad - strays):
        span = max(beyond) - spec.stored_classes.stop + 1
        dense = 2 * len(beyond) >= span or (not found.complete and span <= sum(found.counts.values()))
        if min(beyond) >= 0 and dense and (max(beyond) not in range(250, 256) or span < 100):
            return Question(spec, found, found.without({*found.bad(spec), *spec.stored_ignore} - beyond))
    return None
