"""Whether new files divide their labels among the classes as the old ones do.

The file is the unit, since the pixels of one mask are anything but independent. Each file is a point: the
square roots of its class shares, which gives small classes their due (the Hellinger distance).
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from labelscan.model import Census, Flags, Integers, Kind, Spec, Totals

Points: TypeAlias = NDArray[np.float64]

_MOST_FILES = 2000  # Of each group, evenly spaced
_MOST_VALUES = 1024
_FEWEST_OLD_FILES = 3  # Fewer do not show how much files vary.
_SMALLEST_GAP = 0.15  # Between the groups' centres. Shares of 50:50 and 65:35 are about this far apart.
_SMALLEST_SHIFT = 0.02
_GAP_OVER_SPREAD = 0.75  # Batches differ by place and season, however large they are.
_GAP_OVER_NOISE = 4
_SHIFT_OVER_NOISE = 5
_SHIFT_SHARE = 0.7  # How much of the way to the shifted centre the new files must have gone
_MOST_VOTES = 3  # For one class, since a batch may be frames of one scene
_SHIFT_LOG_ODDS = 9


def changed_shares(census: Census, new: Flags, old: Flags, spec: Spec) -> str | None:
    """What changed, in a few words."""
    totals = census.totals.wholes()
    totals = totals.take(np.sort(np.argsort(-totals.counts, kind="stable")[:_MOST_VALUES]))
    if len(totals) < 2:
        return None
    new_points, old_points = _points(census, new, totals), _points(census, old, totals)
    if not len(new_points) or len(old_points) < _FEWEST_OLD_FILES:
        return None
    classes = _class_columns(totals, spec)
    shifted = _is_shifted(new_points, old_points, classes) or _holds_neighbours(
        new_points[:, classes], old_points[:, classes], totals.values[classes]
    )
    if not (shifted or _is_far(new_points, old_points)):
        return None
    column = int(np.abs(new_points.mean(0) - old_points.mean(0)).argmax())
    was, now = (_percent((points[:, column] ** 2).mean()) for points in (old_points, new_points))
    change = f"value {totals.values[column]} went from {was} to {now} of the labels"
    return f"{change}, as if the classes were shifted by one" if shifted else change


def _points(census: Census, chosen: Flags, totals: Totals) -> Points:
    rows = np.flatnonzero(chosen & (census.sizes > 0))
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_FILES)).astype(np.int64)]
    some = census.take(rows)
    files = some.entry_rows
    columns = np.searchsorted(totals.values, some.values).clip(max=len(totals) - 1)
    kept = (totals.values[columns] == some.values) & (some.kinds == Kind.WHOLE)
    shares = np.zeros((len(rows), len(totals)))
    shares[files[kept], columns[kept]] = some.counts[kept] / census.sizes[rows][files[kept]]
    return np.sqrt(shares)


def _class_columns(totals: Totals, spec: Spec) -> NDArray[np.intp]:
    """Leaves out ignore values, which stay when classes shift. An undeclared one follows a gap."""
    classes = np.array([value not in spec.ignore for value in totals.values.tolist()])
    if len(totals) > 2 and int(totals.values[-1]) > 2 * int(totals.values[-2]) + 1:
        classes[-1] = False
    return np.flatnonzero(classes)


def _is_far(new: Points, old: Points) -> bool:
    gap, spread = float(np.linalg.norm(new.mean(0) - old.mean(0))), _spread(new, old)
    return gap > max(_SMALLEST_GAP, _GAP_OVER_SPREAD * spread, _GAP_OVER_NOISE * _noise(new, old))


def _is_shifted(new: Points, old: Points, classes: NDArray[np.intp]) -> bool:
    """Looking along one direction sees a shift that the variety in all the others would drown."""
    centre = old.mean(0)
    doubt = float(np.sqrt(old.var(0, ddof=1).sum() / len(old)))  # How far off `centre` may be
    for moving in (classes, classes[1:]):  # The background may have stayed.
        for step in (1, -1):
            direction = np.zeros_like(centre)
            direction[moving] = np.roll(centre[moving], step) - centre[moving]
            length = float(np.linalg.norm(direction))
            if length < max(_SMALLEST_SHIFT, 3 * doubt):
                continue
            along_new, along_old = (points @ direction[:, None] / length for points in (new, old))
            gone = along_new.mean() - along_old.mean()
            if gone > max(_SHIFT_SHARE * length, _SHIFT_OVER_NOISE * _noise(along_new, along_old)):
                return True
    return False


def _holds_neighbours(new: Points, old: Points, values: Integers) -> bool:
    """Whether the new files lack the classes that are common in the old ones, and have those next to them.

    Where each file has a few of many classes, this takes far fewer files than their shares do.
    """
    if len(values) < 3 or (span := int(values[-1]) - int(values[0]) + 1) > _MOST_VALUES:
        return False
    holders, votes = np.zeros((2, span))
    holders[values - values[0]] = np.count_nonzero(old, axis=0)
    votes[values - values[0]] = np.count_nonzero(new, axis=0).clip(max=_MOST_VOTES)
    # Smoothing by a gamma prior, fitted without the background, leaves only differences that are not luck.
    others = np.sort(holders)[:-1]
    if (excess := others.var() - others.mean()) <= 0:
        return False
    weights = np.log(holders + max(0.5, others.mean() ** 2 / excess))
    return any(
        votes[first:] @ (np.roll(weights[first:], step) - weights[first:]) > _SHIFT_LOG_ODDS
        for first in (0, 1)
        for step in (1, -1)
    )


def _spread(new: Points, old: Points) -> float:
    """How far a file typically lies from the centre of its group."""
    squares = len(new) * new.var(0).sum() + len(old) * old.var(0).sum()
    return float(np.sqrt(squares / (len(new) + len(old) - 2)))


def _noise(new: Points, old: Points) -> float:
    """How far apart chance puts the centres. The last factor allows for a spread taken from few files."""
    return (
        _spread(new, old) * float(np.sqrt(1 / len(new) + 1 / len(old))) * (1 + 6 / (len(new) + len(old) - 2))
    )


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.1 or not share else f"{100 * share:.2g}%"
