"""Walks a folder tree, following links without loops."""

import errno
import os
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from heapq import heappop, heappush
from typing import TypeAlias

from labelscan import _cpu
from labelscan.common.patterns import Patterns
from labelscan.model.listing import Folder, Listing

_UNREMARKED = frozenset({".git", ".labelscan"})
_LITTER = frozenset({"__MACOSX", "Thumbs.db", "desktop.ini", "@eaDir", "lost+found", "$RECYCLE.BIN"})
_MOST_ALIASES = 16  # Links that lead to links would otherwise multiply without end.

Identity: TypeAlias = tuple[int, int]


class Walk:
    """Gives out each file under a root once, however many links reach its folder."""

    def __init__(
        self, root: str, listing: Listing, glob: tuple[str, ...] = (), exclude: tuple[str, ...] = ()
    ) -> None:
        self._root, self._listing = root, listing
        self._glob, self._exclude = Patterns(glob, root), Patterns(exclude, root)
        self._visits: Counter[Identity] = Counter()
        self._given: dict[Identity, list[str]] = {}
        self._first_prefixes: dict[Identity, str] = {}
        self._own_files = [
            (identity_of(os.path.dirname(one)), os.path.basename(one)) for one in listing.selection.own_files
        ]
        self.excluded: dict[str, list[str]] = {}  # File names, by folder below the root
        self.aliases: dict[str, str] = {}  # Folders met again, with the prefix they were read under

    def folders(self) -> Iterator[Folder]:
        """The folders that have files passing --glob and --exclude, with their names sorted."""
        # Fewest links first, so that a file is known by its real path where it has one.
        waiting: list[tuple[int, str, frozenset[Identity | None]]] = [(0, "", _identities_above(self._root))]
        while waiting:
            links, below, above = heappop(waiting)
            prefix = Folder(self._root, below, []).prefix
            path = prefix[:-1] if below else self._root
            try:
                status = os.stat(path)
                identity = (status.st_dev, status.st_ino)
                if not self._enters(identity, prefix, above):
                    self._listing.skip("a link back to a folder", [path])
                    continue
                files, folders, linked, broken = _cpu.list_folder(path)
            except OSError as error:
                self._listing.unreachable[path] = f"the folder cannot be listed: {error.strerror}"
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
                yield Folder(self._root, below, names)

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
            *(one for one in _LITTER if has_name(names, one)),
        }
        self._listing.strays.extend(prefix + name for name in sorted(hidden - _UNREMARKED))
        return [name for name in names if name not in hidden] if hidden else names

    def _files(self, identity: Identity, below: str, names: list[str]) -> list[str]:
        names = self._glob.select(below, names) if self._glob else names
        given = self._given.get(identity, [])
        fresh = sorted({*names} - {*given}) if given else names
        self._given[identity] = given + fresh if given else fresh
        return fresh


def has_name(names: list[str], name: str) -> bool:
    """`names` are sorted."""
    position = bisect_left(names, name)
    return names[position : position + 1] == [name]


def identity_of(path: str) -> Identity | None:
    with suppress(OSError):
        status = os.stat(path or ".")
        return status.st_dev, status.st_ino
    return None


def _identities_above(root: str) -> frozenset[Identity | None]:
    """A link to one of these leads back into the root, by way of everything around it."""
    names = os.path.realpath(root).rstrip("/").split("/")
    return frozenset(identity_of("/".join(names[:depth]) + "/") for depth in range(1, len(names)))


def _link_fault(number: int) -> str:
    if number == errno.ENOENT:
        return "a dangling link: its target does not exist"
    return f"the link cannot be followed: {os.strerror(number)}"
