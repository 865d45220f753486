"""Finds each label's images from paths alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import TypeAlias

from labelscan.discovery.layouts.names import Role, cores, read_names, stems
from labelscan.discovery.pairing.folders import Place, partner_folders, places_of
from labelscan.model import MEMBER_SEPARATOR, folders_of

_LAST_WORD = re.compile(r"(.+)[-_. ][0-9]*[a-z][a-z0-9]*", re.DOTALL)
_CHANNEL = re.compile(r"_00\d\d$")
_NUMBERS = re.compile(r"\d+")

_Keys: TypeAlias = Callable[[int], Iterable[str]]


class NamedFiles:
    """The labels or the images, by row."""

    def __init__(self, paths: list[str], roots: Sequence[str]) -> None:
        folders = folders_of(paths)
        self._names = [path[path.rfind("/") + 1 :].rpartition(MEMBER_SEPARATOR)[2] for path in paths]
        self.parts = read_names(self._names)
        self.stems = stems(self._names, self.parts)
        self.places = places_of(folders.table, roots)
        self.folders: list[int] = folders.ids.tolist()
        self.rows_in: list[list[int]] = [[] for _ in self.places]
        for row, folder in enumerate(self.folders):
            self.rows_in[folder].append(row)

    @cached_property
    def cores(self) -> list[str]:
        return [core.lower() for core in cores(self._names, self.parts)]

    def place(self, row: int) -> Place:
        return self.places[self.folders[row]]


class Matching:
    """Tries the surest rule first. A label takes the images of the first rule that finds any."""

    def __init__(self, labels: NamedFiles, images: NamedFiles) -> None:
        self.labels, self.images = labels, images
        self.partners = partner_folders(labels.places, images.places)
        self.found: dict[int, list[int]] = {}
        self._waiting: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for folders, rows in zip(self.partners, labels.rows_in, strict=True):
            self._waiting[folders] += rows
        self._match_marks()
        if len(self.found) < len(labels.stems):
            self._match_unknown_marks()
            self._match_whole_folders()

    def covered(self) -> set[int]:
        """The images that have a label."""
        return set().union(*self.found.values())

    def _match_marks(self) -> None:
        labels, images = self.labels, self.images
        self._match(lambda row: (labels.stems[row],), lambda row: (images.stems[row],))
        self._match(self._label_keys, self._image_keys)
        self._match(self._label_keys, lambda row: (_CHANNEL.sub("", images.stems[row]).lower(),))
        # As in a_mask_1 and a_seg_liver
        self._match(
            lambda row: filter(None, [labels.stems[row][: labels.parts[row].start].lower()]), self._image_keys
        )

    def _match_unknown_marks(self) -> None:
        """Drops last words, as in case1_liver. A one-off such as a_copy beside a stays an orphan."""
        labels, images = self.labels, self.images
        covered = self.covered()
        waiting = [row for rows in self._waiting.values() for row in rows]
        endings = Counter(
            labels.cores[row][len(key) :] for row in waiting for key in _trimmed(labels.cores[row])
        )

        def by_habit(row: int) -> Iterable[str]:
            return (key for key in _trimmed(labels.cores[row]) if endings[labels.cores[row][len(key) :]] > 1)

        self._match(lambda row: _trimmed(labels.cores[row]), self._image_keys, covered)
        self._match(by_habit, self._image_keys)
        self._match(self._label_keys, lambda row: _trimmed(images.stems[row].lower()), covered)

    def _match_whole_folders(self) -> None:
        """Where one sample's files fill a folder, or no name in a folder has matched."""
        labels, images = self.labels, self.images
        bare = {
            folders for folders in self._waiting if not any(images.cores[row] for row in self._rows(folders))
        }
        self._match(lambda row: ("",) * (self.partners[labels.folders[row]] in bare), lambda row: ("",))
        self._match(self._label_keys, lambda row: images.place(row).names[-1:], self.covered())
        started = {labels.folders[row] for row in self.found}
        for rows in self._waiting.values():
            rows[:] = [row for row in rows if labels.folders[row] not in started]
        self._match(lambda row: labels.place(row).names[-1:], self._image_keys)
        self._match(lambda row: _numbers(labels.cores[row]), lambda row: _numbers(images.cores[row]))

    def _match(self, label_keys: _Keys, image_keys: _Keys, taken: Container[int] = ()) -> None:
        for folders, rows in self._waiting.items():
            if not rows:
                continue
            index: dict[str, list[int]] = {}
            for image in self._rows(folders):
                for key in () if image in taken else image_keys(image):
                    index.setdefault(key, []).append(image)
            for row in rows:
                for key in label_keys(row):
                    if key in index:
                        self.found[row] = index[key]
                        break
            rows[:] = [row for row in rows if row not in self.found]

    def _rows(self, folders: tuple[int, ...]) -> Iterator[int]:
        return chain.from_iterable(self.images.rows_in[folder] for folder in folders)

    def _label_keys(self, row: int) -> Iterable[str]:
        stem = self.labels.stems[row].lower()
        return (stem,) if self.labels.parts[row].role is Role.IMAGE else (stem, self.labels.cores[row])

    def _image_keys(self, row: int) -> Iterable[str]:
        return {self.images.stems[row].lower(), self.images.cores[row]}


def _trimmed(stem: str) -> Iterator[str]:
    while found := _LAST_WORD.fullmatch(stem):
        yield (stem := found[1])


def _numbers(stem: str) -> list[str]:
    numbers = _NUMBERS.findall(stem)
    return [" ".join(number.lstrip("0") for number in numbers)] if numbers else []
