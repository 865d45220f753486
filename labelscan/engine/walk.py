"""Walks a folder tree, following links without loops."""

import errno
import os
from collections import Counter
from collections.abc import Iterator
from heapq import heappop, heappush

from labelscan import _cpu
from labelscan.listing import Folder, Listing
from labelscan.patterns import Patterns

_UNREMARKED = frozenset({".git", ".labelscan"})
_LITTER = frozenset({"__MACOSX", "Thumbs.db", "desktop.ini", "@eaDir"})
_MOST_ALIASES = 16  # Links that lead to links would otherwise multiply without end.

_Identity = tuple[int, int]


class Walk:
    """Gives out each file once, however many roots or linked folders reach it, and files the rest in `listing`."""

    def __init__(self, listing: Listing, glob: tuple[str, ...] = (), exclude: tuple[str, ...] = ()) -> None:
        self._listing = listing
        self._glob, self._exclude = glob, exclude
        self._visits: Counter[_Identity] = Counter()
        self._given: dict[_Identity, list[str]] = {}

    def folders(self, root: str) -> Iterator[Folder]:
        """The folders under `root` that have files passing --glob and --exclude."""
        glob, exclude = Patterns(self._glob, root), Patterns(self._exclude, root)
        # Fewest links first, so that a file is known by its real path where it has one.
        waiting: list[tuple[int, str, tuple[_Identity, ...]]] = [(0, "", ())]
        while waiting:
            links, below, ancestors = heappop(waiting)
            prefix = Folder(root, below, []).prefix
            path = prefix[:-1] if below else root
            try:
                status = os.stat(path)
                identity = (status.st_dev, status.st_ino)
                # A pattern may match a folder under only one of its names.
                if identity in ancestors or self._visits[identity] >= (
                    _MOST_ALIASES if glob or exclude else 1
                ):
                    self._listing.skip("leads to a folder that was already read", [path])
                    continue
                files, folders, linked, broken = _cpu.list_folder(path)
            except OSError as error:
                self._listing.unreachable[path] = f"the folder cannot be listed: {error.strerror}"
                continue
            self._visits[identity] += 1
            files, folders, linked, dangling = (
                self._visible(prefix, exclude.reject(below, names))
                for names in (files, folders, linked, [*broken])
            )
            for name in dangling:
                self._listing.unreachable[prefix + name] = _link_fault(broken[name])
            for names, depth in ((folders, links), (linked, links + 1)):
                for name in names:
                    heappush(waiting, (depth, f"{below}{name}/", (*ancestors, identity)))
            if names := self._not_yet_given(identity, glob.select(below, files) if glob else files):
                yield Folder(root, below, names)

    def _visible(self, prefix: str, names: list[str]) -> list[str]:
        hidden = {name for name in names if name[0] == "." or name in _LITTER}
        if not hidden:
            return names
        self._listing.strays.extend(prefix + name for name in sorted(hidden - _UNREMARKED))
        return [name for name in names if name not in hidden]

    def _not_yet_given(self, identity: _Identity, names: list[str]) -> list[str]:
        given = self._given.get(identity, [])
        fresh = sorted({*names} - {*given}) if given else names
        self._given[identity] = given + fresh if given else fresh
        return fresh


def _link_fault(number: int) -> str:
    if number == errno.ENOENT:
        return "a dangling link: its target does not exist"
    return f"the link cannot be followed: {os.strerror(number)}"
