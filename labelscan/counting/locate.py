"""Reads the first few bad tables and shards again, to say where their bad labels are."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan.counting.reread import open_sample, second_reader
from labelscan.formats.registry import format_in
from labelscan.formats.tables.row_locations import IsBad
from labelscan.model.values import Flags, Kind
from labelscan.results.evidence import Evidence

_MOST_FILES = 3


def locate_bad_labels(evidence: Evidence) -> dict[str, dict[str, list[str]]]:
    """By finding code, then by path: places such as "row 7 (255)"."""
    census = evidence.census
    placed = census.traits.where(
        lambda traits: traits.unit in ("row", "object", "record") or format_in(traits).family == "shard"
    )
    if not placed.any():
        return {}
    floats = census.kinds == Kind.FLOAT
    numbers = np.zeros(len(floats))
    numbers[floats] = census.values[floats].astype(np.int64).view(np.float64)
    searches: dict[str, tuple[NDArray[np.int64], IsBad]] = {
        "out-of-range": (evidence.out_of_range, evidence.spec.rejects),
        "non-integer": (census.count_per_file(_is_fraction(numbers)), _is_fraction),
        "non-finite": (census.count_per_file(_is_non_finite(numbers)), _is_non_finite),
    }
    return {
        code: _search(evidence, np.flatnonzero(placed & (bad > 0))[:_MOST_FILES].tolist(), is_bad)
        for code, (bad, is_bad) in searches.items()
    }


def _search(evidence: Evidence, rows: list[int], is_bad: IsBad) -> dict[str, list[str]]:
    selection = evidence.listing.selection
    found = {}
    for sample in map(evidence.census.__getitem__, rows):
        # The finding stands without its places, as when a merge runs far from the files.
        with suppress(Exception):
            source = open_sample(sample, selection)
            locate = second_reader(source).locate
            if locate and (places := locate(source, selection, is_bad)):
                found[sample.path] = places
    return found


def _is_fraction(labels: NDArray[Any]) -> Flags:
    return np.asarray(np.isfinite(labels) & (labels != np.floor(labels)))


def _is_non_finite(labels: NDArray[Any]) -> Flags:
    return np.asarray(~np.isfinite(labels))
