"""Finds each label's images by their keys, whatever the folders and the endings are called.

Keys and places are compared as 64-bit hashes, so that a million files need only a few arrays.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain, starmap
from typing import NamedTuple

import numpy as np

from labelscan.discovery.names import Cut, cut_names
from labelscan.discovery.places import numbers_in, places_of
from labelscan.discovery.series import Series
from labelscan.model import Column, Flags, Integers, folders_of, words_of

_MOST_NAMESAKES = 16
_CHANNEL = re.compile(r"_00\d\d$")  # As nnU-Net numbers them
_BEFORE_LAST_WORD = re.compile(r"(.+)[-_. ][0-9]*[a-z][a-z0-9]*", re.DOTALL)
_KEYS: dict[str, Callable[[Cut], str | None]] = {
    "stem": lambda name: name.stem,
    "core": lambda name: name.core,
    "lead": lambda name: name.before or name.after,
    "case": lambda name: _CHANNEL.sub("", name.stem),
    "trimmed": lambda name: found[1] if (found := _BEFORE_LAST_WORD.fullmatch(name.core)) else None,
    "folder": lambda name: f"/{name.path}".rsplit("/", 2)[-2].lower() or None,
    "numbers": lambda name: numbers_in(name.core) or None,
}
# A rule names a key of the labels and one of the images.
_SURE_RULES = (
    *(("stem", "stem"), ("stem", "folder"), ("core", "stem"), ("stem", "core"), ("core", "core")),
    *(("stem", "case"), ("core", "case"), ("lead", "stem"), ("lead", "core")),
)
# Each of these must match half of a place's labels, and only counts where no sure rule matches any.
_LOOSE_RULES = (
    *(("trimmed", "stem"), ("trimmed", "core"), ("stem", "trimmed"), ("core", "trimmed")),
    *(("core", "folder"), ("folder", "core"), ("folder", "stem"), ("numbers", "numbers")),
)


class Links(NamedTuple):
    """Pair i joins label `labels[i]` with image `images[i]`. Both are rows of a roster."""

    labels: Integers
    images: Integers
    outdone: Integers  # The images whose keys match a label that has better ones


class Roster:
    """The files of several series, in one list. `owners` has the number of each one's series."""

    def __init__(self, series: Sequence[Series]) -> None:
        self.series = series
        self.paths = series[0].paths if len(series) == 1 else [path for one in series for path in one.paths]
        self.owners = np.repeat(np.arange(len(series)), [len(one.paths) for one in series])

    @cached_property
    def folders(self) -> Column[str]:
        return folders_of(self.paths)

    def marked(self, rows: Integers) -> Flags:
        return np.bincount(rows, minlength=len(self.paths)) > 0

    def of(self, some: Collection[Series]) -> Flags:
        members = set(some)
        return np.array([one in members for one in self.series], bool)[self.owners]

    def series_at(self, rows: Integers) -> set[Series]:
        return {self.series[owner] for owner in np.unique(self.owners[rows]).tolist()}


def link(labels: Roster, images: Roster) -> Links:
    if not labels.paths or not images.paths:
        return Links(*np.empty((3, 0), np.int64))
    rows, found = np.concatenate([*_matches(labels, images)], axis=1)
    is_best = _are_best(labels, images, rows, found)
    return Links(rows[is_best], found[is_best], found[~is_best])


def _matches(labels: Roster, images: Roster) -> Iterator[Integers]:
    """Yields the rows of labels above those of images. At each place, the first rules that work count."""
    places = places_of(labels.folders, images.folders)
    groups = np.unique(places.of_labels + labels.owners, return_inverse=True)[1]
    sizes, waiting = np.bincount(groups), np.arange(len(groups))
    # A tag that both sides have, as `cat` in cat_1, is part of the key.
    shared_tags = {one.tag for one in labels.series} & {one.tag for one in images.series}

    @cache
    def keys(side: Roster, kind: str) -> Integers:
        tags = ((one.paths, "" if one.tag in shared_tags else one.tag) for one in side.series)
        names = chain.from_iterable(starmap(cut_names, tags))
        hashes = np.fromiter(map(hash, map(_KEYS[kind], names)), np.int64, len(side.paths))
        hashes[hashes == hash(None)] += side is labels  # Two files without a key do not match.
        return hashes

    for rules in (_SURE_RULES, *((rule,) for rule in _LOOSE_RULES)):
        for own_places, other_places in places.nearest_first:
            pairs = np.empty((2, 0), np.int64)
            for own, other in rules:
                more = _join(waiting, own_places + keys(labels, own), other_places + keys(images, other))
                # A label takes the first rule that matches in each series of images.
                old, new = (side[0] * len(images.series) + images.owners[side[1]] for side in (pairs, more))
                pairs = np.concatenate([pairs, more[:, ~np.isin(new, old)]], axis=1)
                are_all_used = len(images.series_at(pairs[1])) == len(images.series)
                if are_all_used and labels.marked(pairs[0])[waiting].all():
                    break
            matched = np.bincount(groups, labels.marked(pairs[0]))
            is_done = (matched >= (1 if rules is _SURE_RULES else sizes / 2))[groups]
            yield pairs[:, is_done[pairs[0]]]
            if not len(waiting := waiting[~is_done[waiting]]):
                return
    # One sample fills a folder, with its image and a file for each object.
    _, kinds, counts = np.unique(places.of_images + images.owners, return_inverse=True, return_counts=True)
    pairs = _join(waiting, places.of_labels, places.of_images + (counts[kinds] > 1))
    yield pairs[:, places.are_named[pairs[0]]]


def _join(rows: Integers, own: Integers, other: Integers) -> Integers:
    """Pairs each of these rows of `own` with every row of `other` that has its value."""
    rows = rows[np.argsort(own[rows], kind="stable")]
    ordered = own[rows]
    starts, stops = (np.searchsorted(ordered, other, side) for side in ("left", "right"))
    counts = stops - starts
    # A name that many files on both sides have, such as `1.png`, tells none of them apart.
    counts[np.minimum(counts, np.bincount(starts, counts > 0)[starts]) > _MOST_NAMESAKES] = 0
    found = np.repeat(stops - np.cumsum(counts), counts) + np.arange(counts.sum())
    return np.stack([rows[found], np.repeat(np.arange(len(other)), counts)])


def _are_best(labels: Roster, images: Roster, rows: Integers, found: Integers) -> Flags:
    """Of the series that match a label, it takes all that are equally good, such as two dates."""
    couples = Column.of(zip(labels.owners[rows].tolist(), images.owners[found].tolist(), strict=True))
    matched = np.bincount(np.unique(rows * len(couples.table) + couples.ids) % len(couples.table))
    counts, most = dict(zip(couples.table, matched, strict=True)), Counter[int]()
    for (own, _), count in counts.items():
        most[own] = max(most[own], count)

    def misfit(couple: tuple[int, int]) -> tuple[int, ...]:
        label, image = labels.series[couple[0]], images.series[couple[1]]
        own, words = ({*words_of("/".join(one.folders))} for one in (label, image))
        is_rare = 2 * counts[couple] < most[couple[0]]
        return is_rare, image.rank, -len(words & own), len(words), image.tag not in ("", label.tag)

    misfits = couples.converted(misfit)
    costs, least = misfits.map(sorted(misfits.table).index, int), np.full(len(labels.paths), len(counts))
    np.minimum.at(least, rows, costs)
    return np.asarray(costs == least[rows])
