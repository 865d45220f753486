"""Where files really lie, where their results go, and which store keeps the journal for them."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import cache

from labelscan.common import UnreadableError, UsageError, is_within, with_ancestors
from labelscan.discovery.leftovers import Leftovers
from labelscan.discovery.walk import walk
from labelscan.fixing.journal.marks import store_in
from labelscan.fixing.journal.records import STORE
from labelscan.formats.registry import STORAGE, format_of
from labelscan.model import Layout
from labelscan.storage import Source
from labelscan.system import os

_MOST_LINKS = 40  # As many as Linux follows


class Destinations:
    """Takes paths as a layout gives them, and returns absolute ones without links to folders."""

    def __init__(self, layout: Layout, out: str | None, rename: str | None, journal: str | None) -> None:
        self._real_folder = cache(os.path.realpath)
        self._tree_above = cache(self._find_tree)
        self._roots = roots = layout.roots
        self._selected = set(map(self.beside, layout.files))
        self._folders = [root if os.path.isdir(root) else os.path.dirname(root) for root in roots]
        self.named = sorted(set(map(self._real_folder, self._folders)))
        self._base = os.path.commonpath(list(map(os.path.abspath, self._folders)))
        self.out = None if out is None else self._checked_out(out)
        trees = map(os.path.realpath, filter(os.path.isdir, roots))
        self._roots_in_out = [tree for tree in trees if self.out and is_within(tree, self.out)]
        self.rename = None if rename is None else _checked_rename(rename)
        self.in_place = out is None and rename is None
        self.journal = journal
        self._roots_in: dict[str, list[str]] = defaultdict(list)
        for root, folder in zip(roots, self._folders, strict=True):
            self._roots_in[self._real_folder(folder)].append(root)
        # The folders that may be written in, each with its store
        self.stores = {
            tree: self._store_for(tree) for tree in ([self.out] if self.out else _outermost(self.named))
        }

    def _store_for(self, tree: str) -> str:
        """Loaders list a folder of labels, so its store lies beside it."""
        if self.journal is not None:
            return store_in(self.journal)
        is_label_folder = self.out or not all(map(_stands_alone, self._roots_in[tree]))
        return os.path.join(os.path.dirname(tree) if is_label_folder else tree, STORE)

    def tree_of(self, path: str) -> str | None:
        return self._tree_above(os.path.dirname(path))

    def by_tree(self, paths: Iterable[str]) -> dict[str, list[str]]:
        """Groups paths by the folder with a store that they lie in."""
        return _grouped(paths, self.stores)

    def by_named_folder(self, paths: Iterable[str]) -> dict[str, list[str]]:
        return _grouped(paths, self._roots_in)

    def _find_tree(self, folder: str) -> str | None:
        return next(iter(filter(self.stores.__contains__, with_ancestors([folder]))), None)

    def _checked_out(self, given: str) -> str:
        out = os.path.realpath(given)
        if not given or (os.path.exists(out) and not os.path.isdir(out)):
            raise UsageError(f"--out needs a folder, and {given!r} is not one")
        for root in self._roots:
            if is_within(out, os.path.realpath(root)):
                raise UsageError(f"--out must lie outside {root}, or the next scan would read both")
        return out

    def real(self, path: str) -> str:
        """The file that a fix of this path replaces. A link is followed only to a selected file."""
        owner = hop = self.beside(path)
        for _ in range(_MOST_LINKS):
            if not os.path.islink(hop):
                break
            hop = self.beside(os.path.join(os.path.dirname(hop), os.readlink(hop)))
            if hop in self._selected and self.tree_of(hop):
                owner = hop
        return owner

    def beside(self, path: str) -> str:
        """Follows links to folders, but not one to the file."""
        folder, name = os.path.split(path)
        return os.path.join(self._real_folder(folder), name)

    def renamed(self, path: str) -> str:
        """With the last occurrence of the old text in the file's name replaced."""
        if not self.rename:
            return path
        folder, slash, name = path.rpartition("/")
        return folder + slash + self.rename[1].join(name.rsplit(self.rename[0], 1))

    def target(self, path: str, suffix: str | None = None) -> str:
        """`suffix` replaces the file's own."""
        path = self.renamed(path)
        if suffix:
            path = os.path.splitext(path)[0] + suffix
        if self.out:
            return self._in_out(path)
        return self.real(path) if self.in_place and not suffix else self.beside(path)

    def _in_out(self, path: str) -> str:
        assert self.out
        target = os.path.join(self.out, os.path.relpath(path, self._base))
        if any(is_within(target, root) for root in self._roots_in_out):
            raise UsageError(
                f"--out would put {path} among the originals, as {target}; choose another folder"
            )
        return target

    def folders_of(self, paths: Iterable[str]) -> set[str]:
        """Those that hold these files or their results, and the named ones."""
        folders = set(self.named)
        for path in paths:
            folders.add(self._real_folder(os.path.dirname(path)))
            if not self.in_place:
                folders.add(os.path.dirname(self.target(path)))
        return folders

    def renames(self, paths: Iterable[str]) -> list[str]:
        """The paths that --rename applies to: they hold the old text, and are not another's result."""
        assert self.rename
        holders = [path for path in paths if self.rename[0] in os.path.basename(path)]
        results = {self.renamed(path) for path in holders}
        return [path for path in holders if path not in results]

    def originals_of(self, layout: Layout) -> list[str]:
        """The files that a layout skipped in favour of their renamed results."""
        assert self.rename
        files = set(layout.files)
        skipped = (path for paths in layout.skipped.values() for path in paths)
        return [path for path in self.renames(skipped) if self.renamed(path) in files]

    def everything(self, layout: Layout) -> Iterator[str]:
        """All visible files under the named folders that pass --glob and --exclude."""
        for root in filter(os.path.isdir, self._roots):
            paths = walk(STORAGE, root, layout.selection, leftovers := Leftovers())
            yield from filter(os.path.isfile, leftovers.kept(paths))


def _grouped(paths: Iterable[str], folders: Container[str]) -> dict[str, list[str]]:
    holders = cache(lambda folder: [one for one in with_ancestors([folder]) if one in folders])
    groups = defaultdict(list)
    for path in paths:
        for folder in holders(os.path.dirname(path)):
            groups[folder].append(path)
    return dict(sorted(groups.items()))


def _outermost(folders: list[str]) -> list[str]:
    known = set(folders)
    return [one for one in folders if known.isdisjoint(with_ancestors([one]) - {one})]


def _stands_alone(path: str) -> bool:
    """Whether a named path is a whole dataset: a table, or the only such file in the working folder."""
    if os.path.isdir(path):
        return False
    if not os.path.dirname(os.path.normpath(path)):
        suffix = os.path.splitext(path)[1]
        if sum(name.endswith(suffix) for name in os.listdir()) == 1:
            return True
    with suppress(OSError, UnreadableError):
        return format_of(Source(path)).family in ("table", "shard")
    return False


def _checked_rename(given: str) -> tuple[str, str]:
    old, colon, new = given.partition(":")
    if not old or not colon or old == new or ":" in new or "/" in given:
        raise UsageError(
            f"--rename takes two different parts of a file name, as in labelIds:labelTrainIds, not {given!r}"
        )
    return old, new
