"""A native decoder's answers, as a census."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from labelscan.model.census import Census, narrowed
from labelscan.model.column import Column
from labelscan.model.counter import other_of
from labelscan.model.traits import Traits
from labelscan.model.values import Other

Decoder: TypeAlias = Callable[[list[Any]], dict[str, Any]]
"""Takes paths or contents. It may stop after the first few, and says how many it tried."""


def decode_batch(
    decoder: Decoder, traits_of: Callable[..., Traits], paths: list[str], items: list[Any]
) -> tuple[Census, list[int], int]:
    """The census of the answered items, the positions of the declined, and how many were tried."""
    found = decoder(items)
    answered, tried = found["answered"], found["tried"]
    declined = np.ones(tried, bool)
    declined[answered] = False
    traits = Column([traits_of(*encoding) for encoding in found["encodings"]], found["encoding_ids"])
    census = Census.build(
        [paths[position] for position in answered.tolist()] if declined.any() else paths[:tried],
        np.concatenate([[0], found["ends"]]),
        kinds=found["kinds"],
        values=narrowed(found["values"]),
        counts=narrowed(found["counts"]),
        runs=found["runs"],
        shapes=Column(found["shapes"], found["shape_ids"]),
        traits=Column.concatenate([traits]),  # Different chunks can mean the same traits.
        others=_others(found["others"], len(answered)),
        decoders=Column.filled("native", len(answered)),
    )
    return census, np.flatnonzero(declined).tolist(), tried


def _others(by_row: dict[int, Any], rows: int) -> Column[Other | None]:
    if not by_row:
        return Column.filled(None, rows)
    return Column.of(other_of(*by_row[row]) if row in by_row else None for row in range(rows))
