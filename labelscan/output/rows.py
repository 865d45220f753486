"""The files of a report as plain rows, made in batches so that a million of them stream."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from labelscan.evidence import Evidence
from labelscan.traits import Shape, Traits
from labelscan.values import Integers, Other, Value, decode_values, json_value

_ROWS_PER_BATCH = 1024


class Row(NamedTuple):
    path: str
    shape: Shape | None
    traits: Traits
    values: list[Value]
    counts: list[int]
    out_of_range: int
    error: str | None
    other: Other | None


def listed_rows(evidence: Evidence, listed: str) -> Integers:
    """The row numbers for --list."""
    if listed == "bad":
        return np.flatnonzero((evidence.out_of_range > 0) | evidence.census.unreadable)
    return np.arange(len(evidence.census) if listed == "all" else 0)


def row_batches(evidence: Evidence, numbers: Integers) -> Iterator[list[Row]]:
    for start in range(0, len(numbers), _ROWS_PER_BATCH):
        some = numbers[start : start + _ROWS_PER_BATCH]
        part = evidence.census.take(some)
        values = decode_values(part.kinds, part.values)
        if part.kinds.any():
            values = list(map(json_value, values))
        counts, offsets = part.counts.tolist(), part.offsets.tolist()
        owned = list(map(slice, offsets, offsets[1:]))
        yield list(
            map(
                Row,
                part.paths,
                part.shapes.tolist(),
                part.traits.tolist(),
                map(values.__getitem__, owned),
                map(counts.__getitem__, owned),
                evidence.out_of_range[some].tolist(),
                part.errors.tolist(),
                part.others.tolist(),
            )
        )
