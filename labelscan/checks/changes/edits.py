"""Files that were changed in place, compared with their former selves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan.checks.check import Fault, Scope, check
from labelscan.checks.diagnosis.columns import as_int64
from labelscan.common import amount, first_few
from labelscan.formats.registry import masks, of_family
from labelscan.model import Census, Integers, Spec
from labelscan.results import Evidence

_MOST_MOVED = 0.5  # Of a file's labels. A corrected outline moves a few percent.
_MOST_LOST = 0.1  # Of a table's rows
_LEAST_LEFT = 0.05  # Of a file's foreground, which in a scan of an organ is a sliver of its labels
_FEWEST_LOSERS = 3  # A correction may take a class out of a file or two.


@check("labels-changed", "warning", Scope.CHANGE, rank=15)
def labels_changed(evidence: Evidence) -> Fault | None:
    """Files were wiped, renumbered, cut short, largely redrawn or robbed of a class since the `--baseline`.

    A script that writes into the wrong folder does this, and so does an export with another list of classes.
    Every value may still be in range, so no framework reports an error.

    Compare them with a backup. If the change is intended, save a new baseline with `--cache FILE`. Small
    edits pass, as does the cure of labels that were out of range. `--strict` makes this fail the run.
    """
    if evidence.changes is None or not len(then := evidence.changes.before):
        return None
    now = evidence.census.take(np.flatnonzero(evidence.changes.changed))
    was_sound = then.count_per_file(~evidence.spec.in_range(then.kinds, then.values)) == 0
    is_mask, is_sidecar = masks(now), of_family(now, "sidecar")
    kinds_then, kinds_now = np.diff(then.offsets), np.diff(now.offsets)
    rows, values, before, after = _counts_side_by_side(then, now)

    def lost(old: Any, new: Any) -> NDArray[Any]:
        return np.bincount(rows, np.maximum(old - new, 0), len(now))

    moved = lost(before / then.sizes[rows].clip(1), after / now.sizes[rows].clip(1))
    same_counts = (kinds_then == kinds_now) & (_count_hashes(then) == _count_hashes(now)) & (kinds_now > 1)
    has_fingerprints = (then.fingerprints != 0) & (now.fingerprints != 0)
    swapped = has_fingerprints & (then.fingerprints != now.fingerprints) & (then.runs == now.runs)
    foregrounds = [_foreground(one, evidence.spec) for one in (then, now)]
    signs = {
        "wiped": ((kinds_now < kinds_then) & (kinds_now <= is_mask))
        | (was_sound & ~is_sidecar & (foregrounds[1] < _LEAST_LEFT * foregrounds[0])),
        "cut short": ~is_mask & (now.sizes < (1 - _MOST_LOST) * then.sizes) & (then.sizes - now.sizes > 1),
        "renumbered": was_sound & same_counts & ((moved > 0) | swapped),
        "largely redrawn": was_sound & is_mask & (moved > _MOST_MOVED),
        "largely relabelled": was_sound
        & ~is_mask
        & ~is_sidecar
        & (lost(before, after) > 1 + _MOST_LOST * then.sizes),
    }
    holders, losers = (
        np.bincount(values, was_sound[rows] & (before > 0) & some) for some in (True, after == 0)
    )
    dropped = (losers >= np.maximum(_FEWEST_LOSERS, holders / 2))[values] & (after == 0)
    signs["robbed of a class"] = was_sound & (np.bincount(rows, dropped, len(now)) > 0)
    clauses, named = [], now.unreadable | then.unreadable
    for sign, shown in signs.items():
        if paths := now.paths_at(shown & ~named):
            clauses.append(f"{amount(len(paths), 'file was', 'files were')} {sign}: {first_few(paths, 2)}")
        named = named | shown
    return (
        Fault("; ".join(clauses), now.paths_at(named & ~now.unreadable & ~then.unreadable))
        if clauses
        else None
    )


def _rows_of_entries(census: Census) -> Integers:
    return np.repeat(np.arange(len(census)), np.diff(census.offsets))


def _count_hashes(census: Census) -> NDArray[np.uint64]:
    """Equal for files that have the same counts, whichever values have them."""
    sums, counts = (
        np.zeros(len(census), np.uint64),
        census.counts.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15),
    )
    np.add.at(sums, _rows_of_entries(census), (counts ^ counts >> np.uint64(29)) * counts)
    return sums


def _foreground(census: Census, spec: Spec) -> Integers:
    """Each file's labels, without the ignored ones and its commonest class."""
    counted, largest = ~census.entries_among(as_int64(spec.stored_ignore)), np.zeros(len(census), np.int64)
    np.maximum.at(largest, _rows_of_entries(census), census.counts * counted)
    return census.count_per_file(counted) - largest


def _counts_side_by_side(then: Census, now: Census) -> tuple[Integers, Integers, NDArray[Any], NDArray[Any]]:
    """For each value that a file has or had: the file's row, the value's rank, and its count then and now."""
    rows = np.concatenate([_rows_of_entries(then), _rows_of_entries(now)])
    values, ranks = np.unique(np.concatenate([then.values, now.values]), return_inverse=True)
    keys, places = np.unique(rows * len(values) + ranks, return_inverse=True)
    before = np.bincount(places[: len(then.values)], then.counts, len(keys))
    after = np.bincount(places[len(then.values) :], now.counts, len(keys))
    return *np.divmod(keys, max(1, len(values))), before, after


@check("stale-shard", "error", Scope.CHANGE, rank=5, blames="nobody")
def stale_shard(evidence: Evidence) -> Fault | None:
    """`merge` cannot show that a shard describes the files as they are now.

    A task that never ran leaves its file from the night before, and a merge of that would pass labels that
    nobody has read. So `merge` lists the dataset again, and compares each file's size and times.

    Run the shards again. To merge on a machine that cannot reach the dataset, pass `--allow stale-shard`.
    """
    return Fault("; ".join(evidence.stale[:2]), []) if evidence.stale else None
