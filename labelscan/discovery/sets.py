"""Sorts the series of labels into sets. Two belong to different tasks if they label the same samples."""

from collections.abc import Sequence

import numpy as np

from labelscan.discovery.links import Links, Roster, link
from labelscan.discovery.looks import Look
from labelscan.discovery.series import Series
from labelscan.discovery.words import Said
from labelscan.model import words_of

_MOST_COMPARED = 8  # Of a set's series, where no images tell
_SAME_KEYS = 0.9
_STRAGGLERS = 0.1  # So few files with odd names belong to the others in their folder.


def label_sets(labels: Sequence[Series], roster: Roster, links: Links) -> list[list[Series]]:
    """Gives the sets, with the likeliest first. `links` are those of the roster."""
    owners = roster.owners[links.labels]
    images_of = {one: np.unique(links.images[owners == at]) for at, one in enumerate(roster.series)}

    def clash(one: Series, other: Series, is_compared: bool) -> bool:
        if one.folders == other.folders and len(one.paths) <= _STRAGGLERS * len(other.paths):
            return False
        if len(own := images_of[one]) and len(images_of[other]):
            shared = len(np.intersect1d(own, images_of[other], assume_unique=True))
            if 2 * shared <= min(len(own), len(images_of[other])):
                if _are_two_datasets(one, other):
                    return True
                return Look.VECTORS in (one.look, other.look) and one.look is not other.look
        elif not (is_compared and _may_be_tasks(one, other) and _have_same_keys(one, other)):
            return False
        # A file for each class or instance
        return not (_are_siblings(one, other) and one.look is other.look is Look.BINARY)

    sets: list[list[Series]] = []
    for series in sorted(labels, key=lambda one: (one.said is not Said.LABELS, -len(one.paths))):
        open_sets = [
            own
            for own in sets
            if not any(clash(series, one, at < _MOST_COMPARED) for at, one in enumerate(own))
        ]
        if open_sets:
            max(
                open_sets, key=lambda own: max(_likeness(series, one) for one in own[:_MOST_COMPARED])
            ).append(series)
        else:
            sets.append([series])
    return sets


def _likeness(one: Series, other: Series) -> tuple[int, ...]:
    shared = len({*one.folders} & {*other.folders})
    return one.folders == other.folders, one.tag == other.tag, shared, one.look is other.look


def _home(series: Series) -> tuple[str, ...]:
    """The folder that is named like labels, or else the one above its own."""
    said, depth = series.home
    return series.folders[: depth if said is Said.LABELS else -1]


def _are_two_datasets(one: Series, other: Series) -> bool:
    """The parts of one dataset lie in one folder, or call their folders of labels alike."""
    if not (one.home[0] is other.home[0] is Said.LABELS and _home(one)[1:] and _home(other)[1:]):
        return False
    own, others = ({*words_of(_home(series)[-1])} for series in (one, other))
    return _home(one)[0] != _home(other)[0] and own.isdisjoint(others)


def _are_siblings(one: Series, other: Series) -> bool:
    return one.folders == other.folders or (_home(one) == _home(other) and one.home[0] is other.home[0])


def _may_be_tasks(one: Series, other: Series) -> bool:
    """Without images, equal keys prove little, as sequences and sites number their files alike."""
    if one.folders != other.folders and Said.LABELS is one.home[0] is other.home[0]:
        outer, inner = sorted((_home(one), _home(other)), key=len)
        return inner[: len(outer)] != outer and outer[-1:] != inner[-1:]
    if one.folders == other.folders and (one.starts_with_tag or other.starts_with_tag):
        return False  # As with cat_1 and dog_1
    return one.look is not other.look


def _have_same_keys(one: Series, other: Series) -> bool:
    if min(len(one.paths), len(other.paths)) < _SAME_KEYS * max(len(one.paths), len(other.paths)):
        return False
    return len(np.unique(link(Roster([one]), Roster([other])).labels)) >= _SAME_KEYS * len(one.paths)


def names_of(sets: Sequence[Sequence[Series]]) -> list[str]:
    """Names each set by its first series' folder, or by its whole pattern where several share that."""
    folders = [own[0].folder_pattern.removeprefix("./").rstrip("/") or "." for own in sets]
    return [
        folder if folders.count(folder) == 1 else own[0].pattern.removeprefix("./")
        for folder, own in zip(folders, sets, strict=True)
    ]
