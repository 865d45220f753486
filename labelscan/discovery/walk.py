"""Walks a folder tree, following links without loops."""

import errno
from collections import Counter, deque

from labelscan.common import Outage, Patterns, folder_of, is_within, with_ancestors
from labelscan.discovery.leftovers import Leftovers
from labelscan.model import LITTER, Column, Selection, prefix_of
from labelscan.storage import Storage
from labelscan.system import os

_UNREMARKED = frozenset({".git", ".labelscan"})
_MOST_VISITS = 16  # Of one folder. Links that lead to links would otherwise multiply without end.
_LINK_BACK = "a link back to a folder"


def walk(storage: Storage, root: str, selection: Selection, leftovers: Leftovers) -> list[str]:
    """Lists the files that match --glob, and notes which of them to drop from a finished layout.

    Those are still listed, or leaving out a mask would make an orphan or a label of its image.
    """
    paths, has_links = _listed(storage, root, selection.own_files, leftovers)
    if wanted := Patterns(selection.glob, root):
        # A broken link without a suffix may have been a folder of files that match.
        broken = {path for path in paths if path in leftovers.unreachable and os.path.splitext(path)[1]}
        leftovers.dropped |= broken.difference(paths := wanted.among(paths))
    if unwanted := Patterns.with_contents(selection.exclude, root):
        others = [*leftovers.unreachable, *leftovers.strays, *leftovers.skipped.get(_LINK_BACK, ())]
        leftovers.dropped.update(unwanted.among(paths + others))
    if has_links:
        leftovers.drop_repeats(repeated := repeats(storage, leftovers.kept(paths)))
        leftovers.skip(_LINK_BACK, [*map(os.path.dirname, repeated)])
    return paths


def _listed(
    storage: Storage, root: str, own_files: tuple[str, ...], leftovers: Leftovers
) -> tuple[list[str], bool]:
    """Returns the paths, and whether it met links. Those go last, so that a file's real path comes first."""
    paths, visits, waiting = list[str](), Counter[object](), deque([root])
    while waiting:
        prefix = prefix_of(folder := waiting.popleft())
        try:
            files, folders, linked, broken = storage.contents(folder)
        except OSError as error:
            leftovers.unreachable[folder] = f"{Outage.FOLDER}: {error.strerror}"
            continue
        if folder != root and not {*storage.markers}.isdisjoint(files):  # It is one sample.
            paths.append(folder)
            continue
        for home, name in map(os.path.split, own_files):
            if name in files and storage.identity(home) == storage.identity(folder):
                files.remove(name)
        for path in (dangling := _visible(prefix, [*broken], leftovers)):
            leftovers.unreachable[path] = _link_fault(broken[os.path.basename(path)])
        paths += _visible(prefix, files, leftovers) + dangling
        waiting.extendleft(reversed(_visible(prefix, folders, leftovers)))
        for link in _visible(prefix, linked, leftovers):
            visits[target := storage.identity(link)] += 1
            if visits[target] > _MOST_VISITS or _leads_back(root, link):
                leftovers.skip(_LINK_BACK, [link])
            else:
                waiting.append(link)
    return paths, bool(visits)


def repeats(storage: Storage, paths: list[str]) -> dict[str, str]:
    """Maps each path that leads to the file of an earlier one to that path."""
    folders = Column.of(map(folder_of, paths))
    real, first = folders.converted(lambda one: storage.identity(one) or one), dict[object, str]()
    if len(real.table) == len(folders.table):
        return {}
    files = zip(paths, zip(real.ids.tolist(), map(os.path.basename, paths), strict=True), strict=True)
    return {path: first[file] for path, file in files if first.setdefault(file, path) != path}


def _visible(prefix: str, names: list[str], leftovers: Leftovers) -> list[str]:
    hidden = {name for name in names if name[0] == "." or name in LITTER}
    leftovers.strays += [prefix + name for name in hidden - _UNREMARKED]
    return [prefix + name for name in names if name not in hidden]


def _leads_back(root: str, link: str) -> bool:
    """Tells whether a link leads to a folder that it lies in, or to one above that."""
    above = with_ancestors([os.path.dirname(link[len(prefix_of(root)) :])])
    return any(is_within(os.path.realpath(os.path.join(root, one)), os.path.realpath(link)) for one in above)


def _link_fault(number: int) -> str:
    if number == errno.ENOENT:
        return "a dangling link: its target does not exist"
    return f"{Outage.LINK}: {os.strerror(number)}"
