"""Fill values of rasters, which mark where nothing was measured."""

from dataclasses import dataclass

import numpy as np

from labelscan.checks.diagnosis.columns import entries_of, files_with
from labelscan.checks.diagnosis.texture import numbers_of
from labelscan.formats.registry import masks
from labelscan.model.values import Flags, Kind, Value
from labelscan.results.evidence import Evidence

_FLOAT32_MAX = float(np.finfo(np.float32).max)
_USUAL_FILLS = (-999, -9999, -99999, -32767, -32768, -(2**31), -_FLOAT32_MAX, _FLOAT32_MAX)


@dataclass(frozen=True)
class Nodata:
    values: list[Value]
    rows: Flags
    declared: bool  # By the files' own headers
    fills: set[int]  # The whole values that are a fill wherever they occur
    apart: Flags  # Files whose fill is something else in most files


def nodata_of(evidence: Evidence, among: Flags) -> Nodata:
    census = evidence.census
    rows, apart = np.zeros(len(census), bool), np.zeros(len(census), bool)
    tags = [_as_stored(traits.nodata, traits.dtype) for traits in census.traits.table]
    values: list[Value] = []
    fills: set[int] = set()
    declared = True
    for value in _bad_among(evidence, {*tags, *_USUAL_FILLS}):
        name = value if value == value else "nan"
        holders = files_with(census, entries_of(census, value)) & among
        tagged = holders & np.array([tag == name for tag in tags])[census.traits.ids]
        if value in _USUAL_FILLS and not tagged.any():
            holders = tagged = holders & masks(census)
            declared &= not holders.any()
        if not tagged.any():
            continue
        values.append(value)
        if 2 * np.count_nonzero(tagged) < np.count_nonzero(holders) and value not in _USUAL_FILLS:
            holders = tagged
            apart |= tagged
        elif isinstance(value, int):
            fills.add(value)
        rows |= holders
    return Nodata(values, rows, declared, fills, apart)


def _as_stored(nodata: Value | None, dtype: str | None) -> Value | None:
    """A header gives its fill in decimal, with more or fewer digits than a float32 has."""
    if dtype == "float32" and isinstance(nodata, int | float) and abs(nodata) <= _FLOAT32_MAX * (1 + 1e-8):
        return float(np.float32(nodata))
    return nodata


def _bad_among(evidence: Evidence, wanted: set[Value | None]) -> list[Value]:
    bad = evidence.census.totals.take(evidence.bad_totals)
    numbers = numbers_of(bad.kinds, bad.values)
    chosen = np.isin(numbers, [float(value) for value in wanted if value is not None])
    chosen |= np.isnan(numbers) & ("nan" in wanted)
    return bad.take(chosen & (bad.kinds < Kind.RGB.value)).decoded()
