"""Lays out datasets on this machine's disk, with the counting that a look at their files needs."""

from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from labelscan.common import UsageError
from labelscan.counting.schedule import ComputeOptions, count_files
from labelscan.discovery.discover import discover
from labelscan.discovery.leftovers import BESIDE
from labelscan.discovery.looks import Peek
from labelscan.discovery.picking import holds_labels
from labelscan.discovery.series import series_in
from labelscan.discovery.words import PICTURE_SUFFIXES, Said
from labelscan.formats.registry import STORAGE
from labelscan.model import Census, Layout, Selection
from labelscan.system import os


def lay_out(roots: Sequence[str], selection: Selection, images: Sequence[str] = ()) -> Layout:
    return discover(STORAGE, roots, selection, looking(selection), images)


def looking(selection: Selection) -> Peek:
    def count(paths: list[str]) -> Census | None:
        with suppress(UsageError):  # They hold several arrays, or none.
            return count_files(paths, Selection(key=selection.key), ComputeOptions("cpu"))
        return None

    return count


def labels_among(paths: Sequence[str], selection: Selection) -> tuple[str, ...]:
    """Keeps the files that the layout of the working folder takes for labels, on more than a guess."""
    try:
        layout = lay_out(["."], selection)
    except UsageError:  # It has no labels at all.
        return ()
    wanted = {"./" + os.path.relpath(path): path for path in paths}
    # Nobody has said that this folder holds labels, so only names and keys can show that pictures are.
    linked = {layout.files[row] for row in layout.linked_files.tolist()}
    guesses = [one.pattern.replace("[", "[[]") for one in layout.series if one.basis == "guess"]
    labels = [
        path
        for one in series_in(layout.files, ".")
        if one.suffix not in PICTURE_SUFFIXES or one.said is Said.LABELS or linked.intersection(one.paths)
        for path in one.paths
        if path in wanted and not any(fnmatchcase(path, guess) for guess in guesses)
    ]
    beside = (path for reason, own in layout.skipped.items() if reason.startswith(BESIDE) for path in own)
    found = {*labels, *filter(wanted.__contains__, beside)}
    return tuple(wanted[path] for path in sorted(found) if holds_labels(selection, path))
