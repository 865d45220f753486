"""Makes a census the same however its rows were gathered."""

from dataclasses import replace

import numpy as np

from labelscan.model.census import Census
from labelscan.model.column import Column, Each


def with_ordered_tables(census: Census) -> Census:
    """Checks break ties by the order of a column's table, which batches, caches and shards all disturb."""
    return replace(
        census,
        shapes=_by_first_row(census.shapes),
        traits=_by_first_row(census.traits),
        others=_by_first_row(census.others),
        errors=_by_first_row(census.errors),
    )


def _by_first_row(column: Column[Each]) -> Column[Each]:
    if len(column.table) < 2:
        return column
    first_rows = np.full(len(column.table), len(column.ids))
    np.minimum.at(first_rows, column.ids, np.arange(len(column.ids)))
    order = np.argsort(first_rows)
    return Column([column.table[at] for at in order.tolist()], np.argsort(order).astype(np.int32)[column.ids])
