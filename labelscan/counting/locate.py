"""Reads the first few bad tables and shards again, to say where their bad labels are."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan.counting.read import open_sample, second_reader
from labelscan.formats.tables.row_locations import IsBad
from labelscan.model.evidence import Evidence
from labelscan.model.spec import Spec
from labelscan.model.values import Flags, Kind

_MOST_FILES = 3


def locate_bad_labels(evidence: Evidence) -> dict[str, dict[str, list[str]]]:
    """By finding code, then by path: places such as "row 7 (255)"."""
    census = evidence.census
    placed = census.traits.where(
        lambda traits: traits.unit in ("row", "object", "record") or traits.format == "tfrecord"
    )
    if not placed.any():
        return {}
    floats = census.kinds == Kind.FLOAT
    numbers = np.zeros(len(floats))
    numbers[floats] = census.values[floats].astype(np.int64).view(np.float64)
    searches: dict[str, tuple[NDArray[np.int64], IsBad]] = {
        "out-of-range": (evidence.out_of_range, partial(is_out_of_range, evidence.spec)),
        "non-integer": (census.count_per_file(_is_fraction(numbers)), _is_fraction),
        "non-finite": (census.count_per_file(_is_non_finite(numbers)), _is_non_finite),
    }
    return {
        code: _search(evidence, census.paths_at(np.flatnonzero(placed & (bad > 0))[:_MOST_FILES]), is_bad)
        for code, (bad, is_bad) in searches.items()
    }


def _search(evidence: Evidence, paths: list[str], is_bad: IsBad) -> dict[str, list[str]]:
    selection = evidence.listing.selection
    found = {}
    for path in paths:
        # The finding stands without its places, as when a merge runs far from the files.
        with suppress(Exception):
            source = open_sample(path, selection)
            if places := second_reader(source).locate(source, selection, is_bad):
                found[path] = places
    return found


def is_out_of_range(spec: Spec, labels: NDArray[Any]) -> Flags:
    whole = np.ones(len(labels), bool)
    if labels.dtype.kind == "f":
        whole = (np.abs(labels) < np.float64(2**63)) & (labels == np.floor(labels))
    values = np.where(whole, labels, 0).astype(np.int64)
    kinds = np.where((values < 0) & (labels.dtype.kind == "u"), Kind.LARGE, Kind.WHOLE).astype(np.uint8)
    return ~(whole & spec.in_range(kinds, values))


def _is_fraction(labels: NDArray[Any]) -> Flags:
    return np.asarray(np.isfinite(labels) & (labels != np.floor(labels)))


def _is_non_finite(labels: NDArray[Any]) -> Flags:
    return np.asarray(~np.isfinite(labels))
