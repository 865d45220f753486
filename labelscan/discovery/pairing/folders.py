"""Which folders of images a folder of labels may belong to."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from labelscan.discovery.layouts.names import folder_role
from labelscan.model import folder_splits, locate, read_split, words_of

_MOST_COMPARED = 64  # Beyond this many candidates, the rarest word narrows them down first.
_NUMBER = re.compile(r"\d*$")


@dataclass(frozen=True)
class Place:
    """Where a folder lies in its dataset: `gtFine/train/ulm` and `leftImg8bit/train/ulm` are one place."""

    names: tuple[str, ...]  # Below the root, without those that only tell the role or the split
    split: str | None
    words: frozenset[str]  # Of the whole path
    below: tuple[str, ...]
    root_name: str


def places_of(folders: Sequence[str], roots: Sequence[str]) -> list[Place]:
    return [
        Place(
            tuple(filter(None, map(_own_part, below))),
            split,
            _words((*base, *below)),
            below,
            "".join(base[-1:]).lower(),
        )
        for (base, below), split in zip(locate(folders, roots), folder_splits(folders, roots), strict=True)
    ]


def partner_folders(labels: list[Place], images: list[Place]) -> list[tuple[int, ...]]:
    """For each label folder: the image folders at its place or around it, and unclaimed ones inside."""
    one_split_each = len({place.split for place in labels}) == len({place.split for place in images}) == 1
    if one_split_each and not any(
        read_split(name)[0] for place in (*labels, *images) for name in place.below
    ):
        labels = [replace(place, split=None) for place in labels]  # The user has put these roots together.
    index = _Index(images, {(place.names, place.split) for place in labels})
    return [(*index.around(place), *index.inside(place)) for place in labels]


class _Index:
    """Image folders by number."""

    def __init__(self, images: list[Place], claimed: set[tuple[tuple[str, ...], str | None]]) -> None:
        self._images = images
        self._at: dict[tuple[str, ...], set[int]] = defaultdict(set)
        self._inside: dict[tuple[str, ...], set[int]] = defaultdict(set)
        self._with_word: dict[str, set[int]] = defaultdict(set)
        for number, place in enumerate(images):
            self._at[place.names].add(number)
            for word in place.words:
                self._with_word[word].add(number)
            for names in () if (place.names, place.split) in claimed else _shortened(place.names):
                self._inside[names].add(number)

    def around(self, place: Place) -> list[int]:
        nearest = (self._closest(place, self._at[names]) for names in (place.names, *_shortened(place.names)))
        return next(filter(None, nearest), [])

    def inside(self, place: Place) -> list[int]:
        """The root `masks/ulm` stands for the `ulm` among the images, if there is one."""
        named = (place.root_name, *place.names)
        numbers = self._at[named] | self._inside[named] or self._inside[place.names]
        return sorted(number for number in numbers if self._suits(place, number))

    def _closest(self, place: Place, numbers: set[int]) -> list[int]:
        """Those whose paths have the most words in common with this one."""
        if len(numbers) > _MOST_COMPARED:
            rarest = min(
                filter(None, map(self._with_word.get, sorted(place.words))), key=len, default=numbers
            )
            numbers = numbers & rarest or numbers

        def score(image: Place) -> tuple[bool, int]:
            same_split = image.split == place.split if place.split else image.split != "test"
            return same_split, len(image.words & place.words)

        scores = {number: score(self._images[number]) for number in numbers if self._suits(place, number)}
        best = max(scores.values(), default=None)
        return sorted(number for number in scores if scores[number] == best)

    def _suits(self, place: Place, number: int) -> bool:
        return place.split is None or self._images[number].split in (None, place.split)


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
