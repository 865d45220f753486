"""Groups pictures into series: files that share a folder pattern, a tag in their names, and a suffix."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby

from labelscan.common import folder_of
from labelscan.discovery.looks import Look, Peek, look_at
from labelscan.discovery.names import by_tag_and_suffix, read_name
from labelscan.discovery.words import Said, said_by, said_by_folders, said_by_tag
from labelscan.formats.registry import JPEG_SUFFIXES, MASK_SUFFIXES
from labelscan.model import prefix_of, read_split
from labelscan.system import os

_SPLIT_WORD = re.compile(r"(?i)(?:train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?)\d*")
_MOST_NAMED_SIBLINGS = 24  # More folders than this beside one another are samples or sequences.
_FEWEST_NUMBERED_SIBLINGS = 3  # t1 and t2 may differ in kind.
_FEWEST_RECURRING_SIBLINGS = 6  # So many names that other folders hold too are keys, as in DAVIS.


@dataclass(eq=False)
class Series:
    root: str
    folders: tuple[str, ...]  # The names below the root, with * for what varies
    tag: str  # The word that its files' names share, in lower case and with 0 for any digit
    suffix: str
    paths: list[str]
    count: Peek | None  # Without it, as inside an archive, only names and keys tell what the files are.
    is_pairable: bool  # Each file belongs to one sample, as a table does not.

    @property
    def is_read(self) -> bool:
        return not self.suffix or self.suffix in MASK_SUFFIXES

    @property
    def is_lossy(self) -> bool:
        return self.suffix in JPEG_SUFFIXES

    @cached_property
    def look(self) -> Look:
        return look_at(self.paths, self.root, self.count) if self.count and self.is_read else Look.UNKNOWN

    @cached_property
    def home(self) -> tuple[Said, int]:
        """What its folders' names say, and how deep the folder lies that says it. A root lies at 0."""
        return said_by_folders(self.root, self.folders)

    @cached_property
    def said(self) -> Said:
        """A tag speaks before its folder, but masks are often named after their images."""
        home, tag = self.home[0], said_by_tag(self.tag)
        is_plain = tag in (Said.LABELS, Said.DERIVED) and home not in (Said.DERIVED, Said.OUTPUT)
        return tag if is_plain or home is Said.NOTHING else home

    @property
    def rank(self) -> int:
        """How likely it is to hold a label's images. 0 is the best."""
        if self.said is Said.IMAGES:
            return 0
        return 3 if self.said is Said.DERIVED else 2 if self.look is Look.SOFT else 1

    @property
    def starts_with_tag(self) -> bool:
        return read_name(self.paths[0]).tags.get(self.tag, (1, 1))[0] == 0

    @property
    def folder_pattern(self) -> str:
        """Spells out the folders that all its files lie in."""
        fixed = folder_of(os.path.commonprefix([min(self.paths), max(self.paths)]))[
            len(prefix_of(self.root)) :
        ]
        return prefix_of(self.root) + fixed + "".join(f"{name}/" for name in self.folders[fixed.count("/") :])

    @cached_property
    def pattern(self) -> str:
        if len(self.paths) == 1:
            return self.paths[0]
        name, parts = self.paths[0].rpartition("/")[2], read_name(self.paths[0])
        suffix = name[len(name) - len(self.suffix) :]
        if self.tag not in parts.tags:
            return f"{self.folder_pattern}*{suffix}"
        start, stop = parts.tags[self.tag]
        before = "*" + name[start - 1].strip("0123456789") if start else ""
        return self.folder_pattern + before + name[start:stop] + "*" * (stop < parts.stem_end) + suffix


def series_in(
    paths: list[str], root: str = "", count: Peek | None = None, is_pairable: bool = True
) -> list[Series]:
    """Groups files that lie under one root."""
    start, groups = len(prefix_of(root)), defaultdict[tuple[str, ...], list[str]](list)
    stretches = [(folder[start:], [*own]) for folder, own in groupby(paths, folder_of)]
    patterns = dict(_patterns([*dict(stretches)]))
    for folder, own in stretches:
        groups[patterns[folder]] += own
    return [
        Series(root, pattern, tag, suffix, own, count, is_pairable)
        for pattern in sorted(groups)
        for (tag, suffix), own in sorted(by_tag_and_suffix(groups[pattern], is_pairable).items())
    ]


def _patterns(folders: list[str]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Works down the tree, so that the children of all the folders of one pattern count as siblings."""
    uses = cache(lambda: Counter(f"/{one}".rsplit("/", 2)[-2] for one in folders if one))
    waiting = [(tuple[str, ...](), folders)]
    while waiting:
        pattern, own = waiting.pop()
        yield from ((one, pattern) for one in own if one.count("/") == len(pattern))
        deeper = {one: one.split("/")[len(pattern)] for one in own if one.count("/") > len(pattern)}
        general, children = _generalised({*deeper.values()}, uses), defaultdict(list)
        for one, name in deeper.items():
            children[general[name]].append(one)
        waiting += [((*pattern, name), inside) for name, inside in children.items()]


def _generalised(names: set[str], uses: Callable[[], Counter[str]]) -> dict[str, str]:
    """Puts * for the keys and splits in the names of siblings. `uses` counts the folders of each name."""
    numbered = {name: re.sub("[0-9]+", "*", name) for name in names}
    counts = Counter(numbered.values())
    are_keys = len(counts) > _MOST_NAMED_SIBLINGS or (
        len(counts) >= _FEWEST_RECURRING_SIBLINGS
        and sum(1 < uses()[name] < len(names) for name in names) >= _FEWEST_RECURRING_SIBLINGS
    )
    for name, general in numbered.items():
        if are_keys and said_by(general) not in (Said.LABELS, Said.IMAGES):
            numbered[name] = "*"
        elif counts[general] < _FEWEST_NUMBERED_SIBLINGS:
            numbered[name] = _SPLIT_WORD.sub("*", name) if read_split(name)[0] else name
    return numbered
