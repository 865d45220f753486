"""Where a folder lies in its dataset: `gtFine/train/ulm` and `leftImg8bit/train/ulm` are one place.

A name is part of a place if it is a split, if folders on both sides have it, or if one beside it is such a
name. So `x` and `y` say nothing, whatever they mean, and `jena` beside `ulm` does.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, combinations
from typing import NamedTuple, TypeAlias

from labelscan.discovery.words import place_in, split_in
from labelscan.model import Column, Flags, Integers
from labelscan.system import os

Place: TypeAlias = tuple[str, ...]

_SPLIT_MARK = "/"  # No folder's name starts with it.
_LONGEST_PLACE = 6


class Places(NamedTuple):
    """The place of each label and of each image, as a hash."""

    of_labels: Integers
    of_images: Integers
    are_named: Flags  # Which labels have more than a split for their place
    # Where labels look and images are found: inside a label's place, around it, then in other branches.
    nearest_first: list[tuple[Integers, Integers]]


def places_of(labels: Column[str], images: Column[str]) -> Places:
    """Takes the folder of each file."""
    tables = _places_of_folders(labels.table, images.table)
    own, other = Column(tables[0], labels.ids), Column(tables[1], images.ids)
    with_labels, with_images = map(set, tables)
    of_labels, of_images = own.map(hash), other.map(hash)
    are_named = own.where(_top)
    inside, elsewhere = (other.map(partial(_holder, with_labels, is_strict)) for is_strict in (True, False))
    tiers = [(of_labels, inside)]
    while any(own.table):
        own = own.converted(lambda place: next(filter(with_images.__contains__, _wider(place)), ()))
        tiers.append((own.map(hash), of_images))
    if (inside != elsewhere).any():
        tiers.append((of_labels, elsewhere))
    if len(with_labels) == len(with_images) == 1:  # The user has put these two together.
        tiers.append((0 * of_labels, 0 * of_images))
    return Places(of_labels, of_images, are_named, tiers)


def _wider(place: Place) -> Iterator[Place]:
    """Yields the places that lack some of this one's names, the nearest first."""
    return (one for length in reversed(range(len(place))) for one in combinations(place, length))


def _holder(among: set[Place], is_strict: bool, place: Place) -> int:
    """Hashes the nearest place that is or holds this one. Strictly, `north` does not hold `old/north`."""
    found = (one for one in chain([place], _wider(place)) if one in among)
    return hash(next((one for one in found if not is_strict or _top(one) in ("", _top(place))), None))


def _top(place: Place) -> str:
    return next((name for name in place if not name.startswith(_SPLIT_MARK)), "")


def _places_of_folders(*folders: Sequence[str]) -> list[list[Place]]:
    here = os.getcwd()
    sides = [[os.path.normpath(os.path.join(here, one)) for one in side] for side in folders]
    top = os.path.commonpath([extreme(side) + "/" for side in sides for extreme in (min, max)]).rstrip("/")
    sides = [[folder[len(top) + 1 :] for folder in side] for side in sides]
    names = [{name for folder in side for name in folder.split("/")} for side in sides]
    tokens = _shared(names, place_in)
    # Only numbers join seq_1 with gt_1.
    tokens |= _shared(
        [{one for one in side - tokens.keys() if not split_in(one)} for side in names], numbers_in
    )
    parents = {parent for side in sides for one in side for parent, name in _steps(one) if name in tokens}

    def place(folder: str) -> Place:
        splits = {_SPLIT_MARK + split for split in map(split_in, folder.split("/")) if split}
        own = (tokens.get(name) or place_in(name) * (parent in parents) for parent, name in _steps(folder))
        return (*sorted(splits), *filter(None, own))[-_LONGEST_PLACE:]

    return [list(map(place, side)) for side in sides]


def _shared(names: list[set[str]], token_of: Callable[[str], str]) -> dict[str, str]:
    """Gives the token of each name, where both sides have a name with that token."""
    shared = {*map(token_of, names[0])} & {*map(token_of, names[1])} - {""}
    return {name: token for name in names[0] | names[1] if (token := token_of(name)) in shared}


def _steps(folder: str) -> Iterator[tuple[int, str]]:
    """Yields each name on the way down, after a number that stands for its parent."""
    names = folder.split("/")
    return zip(accumulate(names, lambda parent, name: hash((parent, name)), initial=0), names, strict=False)


def numbers_in(name: str) -> str:
    return " ".join(number.lstrip("0") or "0" for number in re.findall(r"\d+", name))
