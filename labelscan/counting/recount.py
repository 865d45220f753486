"""Keeps the out-of-range count exact for files with more distinct values than a census holds."""

import numpy as np

from labelscan.common.errors import UsageError
from labelscan.counting.pool import Pool, usable_cores
from labelscan.counting.reread import open_sample, second_reader
from labelscan.counting.samples import describe_failure
from labelscan.counting.sinks import RangeSink
from labelscan.model.census import Census
from labelscan.model.listing import Selection
from labelscan.model.spec import Spec
from labelscan.results.evidence import other_in_range


def recount_others(
    census: Census, spec: Spec, selection: Selection, jobs: int | None = None
) -> dict[int, int]:
    """By row, how many `other` values are in range, where their lowest and highest leave that open."""
    if spec.classes is None:
        return {}
    rows = np.flatnonzero(
        census.others.where(lambda other: other and other_in_range(other, spec) is None)
    ).tolist()
    pool = Pool(jobs or usable_cores())

    def recount(row: int) -> int:
        sample = census[row]
        sink = RangeSink(pool, spec)
        try:
            source = open_sample(sample, selection)
            read = second_reader(source).read
            assert read
            read(source, selection, sink)
        except Exception as error:
            raise UsageError(
                f"{sample.path} has too many distinct values to judge without reading it again, "
                f"which failed: {describe_failure(error)}"
            ) from error
        kept = sample.counts
        return sink.in_range - int(kept.counts[spec.in_range(kept.kinds, kept.values)].sum())

    return dict(zip(rows, pool.run(lambda: pool.map(recount, rows)), strict=True)) if rows else {}
