"""Walks a folder tree, following links without loops."""

import errno
import os
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterator
from heapq import heappop, heappush

from labelscan.common import Outage, Patterns
from labelscan.formats.registry import STORAGE
from labelscan.model import LITTER, Folder, Listing, prefix_of
from labelscan.storage import Identity

_UNREMARKED = frozenset({".git", ".labelscan"})
_MOST_ALIASES = 16  # Links that lead to links would otherwise multiply without end.


class Walk:
    """Gives out each file under a root once, however many links reach its folder."""

    def __init__(
        self, root: str, listing: Listing, glob: tuple[str, ...] = (), exclude: tuple[str, ...] = ()
    ) -> None:
        self._root, self._listing = root, listing
        self._glob, self._exclude = Patterns(glob, root), Patterns(exclude, root)
        self._visits: Counter[Identity] = Counter()
        self._given: dict[Identity | None, list[str]] = {}
        self._first_prefixes: dict[Identity, str] = {}
        self._own_files = [
            (STORAGE.identity(os.path.dirname(one)), os.path.basename(one))
            for one in listing.selection.own_files
        ]
        self.excluded: dict[str, list[str]] = {}  # File names, by folder below the root
        self.aliases: dict[str, str] = {}  # Folders met again, with the prefix they were read under

    def folders(self) -> list[Folder]:
        """The folders that have samples passing --glob and --exclude, with their names sorted."""
        found: dict[str, Folder] = {}
        for folder in self._walk():
            if (known := found.setdefault(folder.below, folder)) is not folder:
                insort(known.names, folder.names[0])
        return list(found.values())

    def _walk(self) -> Iterator[Folder]:
        """A folder that is one sample comes as one more name in its parent."""
        # Fewest links first, so that a file is known by its real path where it has one.
        waiting: list[tuple[int, str, frozenset[Identity | None]]] = [(0, "", _identities_above(self._root))]
        while waiting:
            links, below, above = heappop(waiting)
            prefix = prefix_of(self._root) + below
            path = prefix[:-1] if below else self._root
            try:
                if (identity := STORAGE.identity(path)) and not self._enters(identity, prefix, above):
                    self._listing.skip("a link back to a folder", [path])
                    continue
                files, folders, linked, broken = STORAGE.contents(path)
            except OSError as error:
                self._listing.unreachable[path] = f"{Outage.FOLDER}: {error.strerror}"
                continue
            if below and any(has_name(files, marker) for marker in STORAGE.markers):
                parent, slash, name = below[:-1].rpartition("/")
                if not self._glob or self._glob.select(parent + slash, [name]):
                    yield Folder(self._root, parent + slash, [name])
                continue
            for names, depth in ((folders, links), (linked, links + 1)):
                for name in self._admitted(prefix, below, names):
                    heappush(waiting, (depth, f"{below}{name}/", above | {identity}))
            for name in self._admitted(prefix, below, [*broken]):
                # Without a suffix, it may have been a folder of files that match.
                if not self._glob or "." not in name or self._glob.select(below, [name]):
                    self._listing.unreachable[prefix + name] = _link_fault(broken[name])
            if own := {name for home, name in self._own_files if home == identity}:
                files = [name for name in files if name not in own]
            if excluded := self._exclude.select(below, files):
                self.excluded[below] = [name for name in excluded if name[0] != "."]
                files = sorted({*files} - {*excluded})
            if names := self._files(identity, below, self._visible(prefix, files)):
                yield Folder(self._root, below, [*names] if STORAGE.markers else names)

    def _enters(self, identity: Identity, prefix: str, above: frozenset[Identity | None]) -> bool:
        if identity in above:
            return False
        if self._first_prefixes.setdefault(identity, prefix) != prefix:
            self.aliases[prefix] = self._first_prefixes[identity]
        self._visits[identity] += 1
        # A pattern may match a folder under only one of its names.
        return self._visits[identity] <= (_MOST_ALIASES if self._glob or self._exclude else 1)

    def _admitted(self, prefix: str, below: str, names: list[str]) -> list[str]:
        return self._visible(prefix, self._exclude.reject(below, names))

    def _visible(self, prefix: str, names: list[str]) -> list[str]:
        if not names:
            return names
        hidden = {
            *names[bisect_left(names, ".") : bisect_left(names, "/")],
            *(one for one in LITTER if has_name(names, one)),
        }
        self._listing.strays.extend(prefix + name for name in sorted(hidden - _UNREMARKED))
        return [name for name in names if name not in hidden] if hidden else names

    def _files(self, identity: Identity | None, below: str, names: list[str]) -> list[str]:
        names = self._glob.select(below, names) if self._glob else names
        given = self._given.get(identity, [])
        fresh = sorted({*names} - {*given}) if given else names
        self._given[identity] = given + fresh if given else fresh
        return fresh


def has_name(names: list[str], name: str) -> bool:
    """`names` are sorted."""
    position = bisect_left(names, name)
    return names[position : position + 1] == [name]


def _identities_above(root: str) -> frozenset[Identity | None]:
    """A link to one of these leads back into the root, by way of everything around it."""
    names = os.path.realpath(root).rstrip("/").split("/")
    return frozenset(STORAGE.identity("/".join(names[:depth]) + "/") for depth in range(1, len(names)))


def _link_fault(number: int) -> str:
    if number == errno.ENOENT:
        return "a dangling link: its target does not exist"
    return f"{Outage.LINK}: {os.strerror(number)}"
