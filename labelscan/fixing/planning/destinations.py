"""Where files really lie, where their results go, and which folder keeps the journal for them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from labelscan.common.errors import UsageError
from labelscan.fixing.journal.records import is_within
from labelscan.model.listing import Listing
from labelscan.storage.walk import Walk


class Places:
    """Takes paths as a listing gives them, and returns absolute ones without links."""

    def __init__(self, roots: Sequence[str], out: str | None = None, rename: str | None = None) -> None:
        self._real_folder = cache(os.path.realpath)
        self.home_of = cache(self._home_of)
        self._roots = roots
        self._folders = [root if os.path.isdir(root) else os.path.dirname(root) for root in roots]
        self.named = sorted(set(map(self._real_folder, self._folders)))
        self._base = os.path.commonpath(list(map(os.path.abspath, self._folders)))
        self.out = None if out is None else self._checked_out(out)
        trees = map(os.path.realpath, filter(os.path.isdir, roots))
        self._roots_in_out = [tree for tree in trees if self.out and is_within(tree, self.out)]
        self.rename = None if rename is None else _checked_rename(rename)
        self.in_place = out is None and rename is None

    def _checked_out(self, given: str) -> str:
        out = os.path.realpath(given)
        if not given or (os.path.exists(out) and not os.path.isdir(out)):
            raise UsageError(f"--out needs a folder, and {given!r} is not one")
        for root in self._roots:
            if is_within(out, os.path.realpath(root)):
                raise UsageError(f"--out must lie outside {root}, or the next scan would read both")
        return out

    def real(self, path: str) -> str:
        return os.path.realpath(path) if os.path.islink(path) else self._beside(path)

    def _beside(self, path: str) -> str:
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
        return self.real(path) if self.in_place and not suffix else self._beside(path)

    def _in_out(self, path: str) -> str:
        assert self.out
        target = os.path.join(self.out, os.path.relpath(path, self._base))
        if any(is_within(target, root) for root in self._roots_in_out):
            raise UsageError(
                f"--out would put {path} among the originals, as {target}; choose another folder"
            )
        return target

    def _home_of(self, folder: str) -> str:
        """The outermost named folder, unless a link or a mount point leads away from it.

        Then it is the folder itself: a backup must be on its file's disk, and in sight of any later fix.
        """
        if self.out and is_within(folder, self.out):
            return self.out
        above = (named for named in self.named if is_within(folder, named))
        return next((named for named in above if os.stat(named).st_dev == os.stat(folder).st_dev), folder)

    def folders_of(self, paths: Iterable[str]) -> set[str]:
        """Those that hold these files or their results, and the named ones."""
        folders = set(self.named)
        for path in paths:
            folders.add(os.path.dirname(self.real(path)))
            if not self.in_place:
                folders.add(os.path.dirname(self.target(path)))
        return folders

    def renames(self, paths: Iterable[str]) -> list[str]:
        """The paths that --rename applies to: they hold the old text, and are not another's result."""
        assert self.rename
        holders = [path for path in paths if self.rename[0] in os.path.basename(path)]
        results = {self.renamed(path) for path in holders}
        return [path for path in holders if path not in results]

    def originals_of(self, listing: Listing) -> list[str]:
        """The files that a layout skipped in favour of their renamed results."""
        assert self.rename
        files = set(listing.files)
        skipped = (path for paths in listing.skipped.values() for path in paths)
        return [path for path in self.renames(skipped) if self.renamed(path) in files]

    def everything(self, listing: Listing) -> Iterator[str]:
        """All visible files under the named folders that pass --glob and --exclude."""
        glob, exclude = listing.selection.glob, listing.selection.exclude
        for root in filter(os.path.isdir, self._roots):
            for folder in Walk(root, Listing(), glob, exclude).folders():
                yield from filter(os.path.isfile, folder.paths())


def _checked_rename(given: str) -> tuple[str, str]:
    old, colon, new = given.partition(":")
    if not old or not colon or old == new or ":" in new or "/" in given:
        raise UsageError(
            f"--rename takes two different parts of a file name, as in labelIds:labelTrainIds, not {given!r}"
        )
    return old, new
