"""Finds the samples that the lines of a list name: by a label, an image, or the folder of a case."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, cached_property, partial
from itertools import islice, zip_longest

from labelscan.common import folder_of, stem_of, with_ancestors
from labelscan.discovery.words import says_nothing
from labelscan.model import Layout
from labelscan.system import os

_FIELD = re.compile(r"[^\s,;\"']+")
_MOST_NAMESAKES = 16  # A name that more folders have is no case's or sequence's.
_MOST_COLUMNS = 16


def _by_ending(paths: list[str], depth: int) -> dict[str, list[int]]:
    index = defaultdict(list)
    for at, path in enumerate(paths):
        index["/".join(path.rsplit("/", depth)[-depth:])].append(at)
    return index


class _Endings:
    """Finds paths by their last names."""

    def __init__(self, paths: list[str]) -> None:
        # A cached method would be a cycle, and keep the large indices alive during the scan.
        self.paths, self._index = paths, cache(partial(_by_ending, paths))

    def closest(self, name: str) -> tuple[list[int], str]:
        """Returns the paths that end most like a name, and the start of the name that they lack."""
        names, found = [one for one in name.split("/") if one.strip(".")], list[int]()
        for depth in range(1, len(names) + 1):
            if len(found) == 1 or not (closer := self._index(depth).get("/".join(names[-depth:]))):
                break
            found = closer
        own = os.path.abspath(self.paths[found[0]]).split("/") if found and names[1:] else names[:]
        while names and own and names[-1] == own.pop():
            names.pop()
        return found, "/".join(names)


class SampleFinder:
    def __init__(self, layout: Layout) -> None:
        paths = [*layout.files, *map(layout.images.__getitem__, layout.linked_images.tolist())]
        self._files = _Endings([folder_of(path) + stem_of(path) for path in paths])
        self._rows, self._total = (
            [*range(len(layout.files)), *layout.linked_files.tolist()],
            len(layout.files),
        )

    @cached_property
    def _folders(self) -> tuple[_Endings, list[list[int]]]:
        """The folders above the labels and their images, and the rows of the labels under each."""
        under, above = defaultdict(list), cache(lambda folder: with_ancestors([folder]))
        for path, row in zip(self._files.paths, self._rows, strict=True):
            for folder in above(path.rpartition("/")[0]):
                under[folder].append(row)
        return _Endings([*under]), [*under.values()]

    def named_by(self, lines: list[str]) -> dict[int, str]:
        """Gives the labels' rows, each with the start of its entry that matches nothing here.

        The entries are the column that names the most samples, or whole lines where names have spaces.
        """
        entries = [line.replace("\\", "/").strip() for line in lines if line.strip()]
        columns = list(islice(zip_longest(*map(_FIELD.findall, entries), fillvalue=""), _MOST_COLUMNS))
        # A number beside other fields is a row's index or a class.
        columns = (
            [[one for one in column if not one.isdigit()] for column in columns] if columns[1:] else columns
        )
        return max(map(self._in_column, dict.fromkeys(map(tuple, [*columns, entries]))), key=len)

    def _in_column(self, names: tuple[str, ...]) -> dict[int, str]:
        distinct, found = dict.fromkeys(filter(None, names)), dict[int, str]()
        for name in distinct:
            rows, start = (
                self._one_sample(folder_of(name) + stem_of(name)) or self._one_sample(name) or ((), "")
            )
            if not rows and 2 * len(distinct) > len(names):  # Names that repeat are classes.
                rows, start = self._in_folder(name)
            found |= {row: min(found.get(row, start), start, key=len) for row in rows}
        return found

    def _one_sample(self, name: str) -> tuple[Iterable[int], str] | None:
        """Finds a sample by its label or its image. A name that fits several samples names none."""
        found, start = ([], "") if name.endswith("/") else self._files.closest(name)
        rows = {self._rows[at] for at in found}  # An image is there once for each of its labels.
        return (rows, start) if len(rows) in Counter(self._files.paths[at] for at in found).values() else None

    def _in_folder(self, name: str) -> tuple[Iterable[int], str]:
        """Finds the samples of a folder. A word such as `masks` or `data` may also be a table's header."""
        folders, rows = self._folders
        found, start = folders.closest(name)
        inside = {row for at in found for row in rows[at]} if len(found) <= _MOST_NAMESAKES else set()
        is_key = says_nothing(name.rstrip("/").rpartition("/")[2]) and len(inside) < self._total
        return inside if is_key or (name.endswith("/") and not start) else (), start
