"""Files that were changed in place, compared with their former selves."""

import numpy as np
from numpy.typing import NDArray

from labelscan.checks.check import Fault, Scope, check
from labelscan.common import amount, first_few
from labelscan.formats.registry import masks
from labelscan.model import Census, Integers
from labelscan.results import Evidence

_MOST_MOVED = 0.5  # Of a file's labels. A corrected outline moves a few percent.
_MOST_LOST = 0.1  # Of a table's rows


@check("labels-changed", "warning", Scope.CHANGE, rank=15)
def labels_changed(evidence: Evidence) -> Fault | None:
    """Files were wiped, renumbered, cut short or largely redrawn since the `--baseline`.

    A script that writes into the wrong folder does this, and so does an export with another list of classes.
    Every value may still be in range, so no framework reports an error.

    Compare them with a backup. If the change is intended, save a new baseline with `--cache FILE`. Small
    edits pass, as does the cure of labels that were out of range. `--strict` makes this fail the run.
    """
    if evidence.changes is None or not len(then := evidence.changes.before):
        return None
    now = evidence.census.take(np.flatnonzero(evidence.changes.changed))
    was_sound = then.count_per_file(~evidence.spec.in_range(then.kinds, then.values)) == 0
    kinds_then, kinds_now, moved = np.diff(then.offsets), np.diff(now.offsets), _moved_shares(then, now)
    same_counts = (kinds_then == kinds_now) & (_fingerprints(then) == _fingerprints(now)) & (kinds_now > 1)
    signs = {
        "wiped": (kinds_now < kinds_then) & (kinds_now <= masks(now)),
        "cut short": ~masks(now) & (now.sizes < (1 - _MOST_LOST) * then.sizes) & (then.sizes - now.sizes > 1),
        "renumbered": was_sound & same_counts & (moved > 0),
        "largely redrawn": was_sound & masks(now) & (moved > _MOST_MOVED),
    }
    clauses, named = [], now.unreadable | then.unreadable
    for sign, rows in signs.items():
        if paths := now.paths_at(rows & ~named):
            clauses.append(f"{amount(len(paths), 'file was', 'files were')} {sign}: {first_few(paths, 2)}")
        named = named | rows
    return (
        Fault("; ".join(clauses), now.paths_at(named & ~now.unreadable & ~then.unreadable))
        if clauses
        else None
    )


def _rows_of_entries(census: Census) -> Integers:
    return np.repeat(np.arange(len(census)), np.diff(census.offsets))


def _fingerprints(census: Census) -> NDArray[np.uint64]:
    """Equal for files that have the same counts, whichever values have them."""
    sums, counts = (
        np.zeros(len(census), np.uint64),
        census.counts.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15),
    )
    np.add.at(sums, _rows_of_entries(census), (counts ^ counts >> np.uint64(29)) * counts)
    return sums


def _moved_shares(then: Census, now: Census) -> NDArray[np.float64]:
    """For each file, the least share of its labels that must have changed."""
    rows = np.concatenate([_rows_of_entries(then), _rows_of_entries(now)])
    values, ranks = np.unique(np.concatenate([then.values, now.values]), return_inverse=True)
    shares = [one.counts / one.sizes[_rows_of_entries(one)] for one in (then, now)]
    keys, places = np.unique(rows * len(values) + ranks, return_inverse=True)
    gaps = np.abs(np.bincount(places, np.concatenate([shares[0], -shares[1]])))
    return np.asarray(np.bincount(keys // max(1, len(values)), gaps, len(now)) / 2, np.float64)


@check("stale-shard", "error", Scope.CHANGE, rank=5, blames="nobody")
def stale_shard(evidence: Evidence) -> Fault | None:
    """`merge` cannot show that a shard describes the files as they are now.

    A task that never ran leaves its file from the night before, and a merge of that would pass labels that
    nobody has read. So `merge` lists the dataset again, and compares each file's size and times.

    Run the shards again. To merge on a machine that cannot reach the dataset, pass `--allow stale-shard`.
    """
    return Fault("; ".join(evidence.stale[:2]), []) if evidence.stale else None
