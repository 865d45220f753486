"""Which folders of images a folder of labels may belong to."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from labelscan.presets.layouts.names import folder_role
from labelscan.splits import folder_splits, locate, read_split, words_of

_NUMBER = re.compile(r"\d*$")


@dataclass(frozen=True)
class Place:
    """Where a folder lies in its dataset: `gtFine/train/ulm` and `leftImg8bit/train/ulm` are one place."""

    names: tuple[str, ...]  # Below the root, without those that only tell the role or the split
    split: str | None
    words: frozenset[str]  # Of the whole path
    below: tuple[str, ...]


def places_of(folders: Sequence[str], roots: Sequence[str]) -> list[Place]:
    return [
        Place(tuple(filter(None, map(_own_part, below))), split, _words((*base, *below)), below)
        for (base, below), split in zip(locate(folders, roots), folder_splits(folders, roots), strict=True)
    ]


def partner_folders(labels: list[Place], images: list[Place]) -> list[tuple[int, ...]]:
    """For each label folder: the image folders at its place or around it, and unclaimed ones inside."""
    if len({place.split for place in labels}) == len({place.split for place in images}) == 1 and not any(
        read_split(name)[0] for place in (*labels, *images) for name in place.below
    ):
        labels = [replace(place, split=None) for place in labels]  # The user has put these roots together.
    claimed = {(place.names, place.split) for place in labels}
    at: dict[tuple[str, ...], list[int]] = defaultdict(list)
    inside: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for number, place in enumerate(images):
        at[place.names].append(number)
        if (place.names, place.split) not in claimed:
            for names in set(_shortened(place.names)):
                inside[names].append(number)

    def partners(place: Place) -> tuple[int, ...]:
        around = (
            _closest(place, at.get(names, []), images) for names in (place.names, *_shortened(place.names))
        )
        return (*next(filter(None, around), []), *_closest(place, inside.get(place.names, []), images))

    return list(map(partners, labels))


def _closest(place: Place, numbers: list[int], images: list[Place]) -> list[int]:
    """Those in no other split whose paths have the most words in common with this one."""
    scores = {
        number: (images[number].split == place.split, len(images[number].words & place.words))
        for number in numbers
        if place.split is None or images[number].split in (None, place.split)
    }
    best = max(scores.values(), default=None)
    return [number for number, score in scores.items() if score == best]


def _shortened(names: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Without some first or last names, longest first."""
    for length in reversed(range(1, len(names))):
        yield names[:length]
        yield names[-length:]
    if names:
        yield ()


def _own_part(name: str) -> str:
    split, other_words = read_split(name)
    if split and not other_words:
        return ""
    return name.lower() if folder_role(name) is None else _NUMBER.findall(name)[0]


def _words(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(word for name in names for word in words_of(name))
