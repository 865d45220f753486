"""Class-per-folder trees. An image's label is its folder's place in the alphabet, as ImageFolder gives it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse

import numpy as np

from labelscan.common import Patterns, UsageError, amount, first_few
from labelscan.discovery.leftovers import Leftovers
from labelscan.discovery.looks import Look, Peek, look_at
from labelscan.discovery.walk import walk
from labelscan.discovery.words import Said, said_by
from labelscan.formats.registry import MASK_SUFFIXES, STORAGE, suffixes_of
from labelscan.formats.tables.row_locations import class_details
from labelscan.model import (
    Census,
    Column,
    Header,
    Layout,
    Placement,
    Sample,
    Selection,
    Spec,
    Traits,
    ending_in,
    folders_of,
    is_hidden,
    prefix_of,
)
from labelscan.system import os

# ImageFolder takes no GIF. DatasetFolder takes arrays and volumes too.
_IMAGE_SUFFIXES = (*(suffix for suffix in MASK_SUFFIXES if suffix not in (".gif", ".pbm")), ".ppm")
_SPLIT = re.compile(
    r"(?i)(?:.*[-_])?(?:train(?:ing)?|val(?:id|idation)?|test(?:ing)?|dev|eval)(?:[-_]?set|\d*)"
)


def root_of_class_folders(layout: Layout, count: Peek) -> str | None:
    """Finds where the picked files lie as photographs do in class folders, if no name speaks of labels."""
    is_proven = any(one.basis not in ("user", "guess") for one in layout.series if one.set)
    if is_proven or layout.images or layout.selection.glob or len(layout.roots) > 1 or len(layout.files) < 2:
        return None
    root, start = layout.roots[0], len(prefix_of(layout.roots[0]))
    places = {tuple(folder[start:].split("/")[:-1]) for folder in folders_of(layout.files).table}
    names = {os.path.basename(root.rstrip("/")), *(name for place in places for name in place)}
    # An unpacked download often has one more folder around it.
    while (
        min(map(len, places)) > 1
        and len(tops := {one[0] for one in places}) == 1
        and not _SPLIT.fullmatch(min(tops))
    ):
        root, places = os.path.join(root, *tops), {place[1:] for place in places}
    # The classes of a flat test split are withheld.
    classes = {one[1:] if one and _SPLIT.fullmatch(one[0]) else one for one in places - {("test",)}}
    if len(classes) < 2 or {*map(len, classes)} != {1} or Said.LABELS in map(said_by, names):
        return None
    if any(said_by(name) is Said.IMAGES for (name,) in classes):
        return None
    are_pictures = layout.files[0].lower().endswith(suffixes_of("picture"))
    return (
        root if are_pictures and look_at(layout.files, root, count) in (Look.PHOTOGRAPHS, Look.SOFT) else None
    )


def list_class_folders(roots: Sequence[str], selection: Selection, spec: Spec) -> tuple[Layout, Census, Spec]:
    """Makes one row for each image, which is not opened. The spec gains the classes of the largest split."""
    roots, leftovers, parts, names = tuple(dict.fromkeys(roots)), Leftovers(), list[Census](), list[str]()
    for root in roots:
        if not os.path.isdir(root):
            raise UsageError(f"{root}: --preset imagefolder needs a folder with one folder for each class")
        splits = _classes_by_split(root, Patterns(selection.exclude, root))
        names = max([names, *splits.values()], key=len)
        parts += _rows(root, splits, selection, leftovers)
    if not len((census := Census.concatenate(parts).sorted_by_path()).values):
        raise UsageError(f"no images inside class folders in {first_few(roots)}")
    files, pattern = census.paths_at(census.sizes > 0), prefix_of(roots[0]) + "**"
    series = [Placement(pattern, len(files), "labels", roots[0], "convention", "they lie in class folders")]
    note = f"Numbered {amount(len(names), 'class folder')} in sorted order, without opening the images"
    layout = Layout(roots, selection, series=series, files=files, sets=roots[:1], notes=[note])
    spec = replace(spec, classes=spec.classes or len(names), names=spec.names or dict(enumerate(names)))
    return leftovers.added_to(layout), census, spec


def _classes_by_split(root: str, exclude: Patterns) -> dict[str, list[str]]:
    """Names the classes of each split's folder. Empty folders count too, as they take up an id."""

    def subfolders(below: str) -> list[str]:
        with suppress(OSError):  # The walk reports it.
            found = STORAGE.contents(os.path.join(root, below))
            return exclude.reject(below, sorted(filterfalse(is_hidden, found.folders + found.linked_folders)))
        return []

    top = subfolders("")
    splits = {f"{name}/": subfolders(f"{name}/") for name in top if _SPLIT.fullmatch(name)}
    # `train` among `bus` and `car` is a class.
    return splits if any(splits.values()) and 2 * len(splits) >= len(top) else {"": top}


def _rows(
    root: str, splits: dict[str, list[str]], selection: Selection, leftovers: Leftovers
) -> Iterator[Census]:
    prefix, depth, by_folder = prefix_of(root), 1 if "" in splits else 2, defaultdict[str, list[str]](list)
    for path in leftovers.kept(walk(STORAGE, root, selection, leftovers)):
        by_folder["/".join(path[len(prefix) :].split("/")[:-1][:depth])].append(path)
    for split, names in splits.items():
        for label, name in enumerate(names):
            paths = by_folder.pop(split + name, [])
            images = ending_in(paths, _IMAGE_SUFFIXES)
            leftovers.skip("not an image that ImageFolder takes", [*{*paths} - {*images}])
            traits = Traits("imagefolder", "int64", "image", details=class_details([(name, label)]))
            if rows := len(images):
                ones, kinds = np.ones(rows, np.int32), np.zeros(rows, np.uint8)
                yield Census.build(
                    images,
                    np.arange(rows + 1),
                    kinds=kinds,
                    values=label * ones,
                    counts=ones,
                    traits=Column.filled(traits, rows),
                )
            elif not selection.glob and prefix + split + name not in leftovers.unreachable:
                yield Census.of([Sample(prefix + split + name, Header((0,), traits))])
    leftovers.skip("not in a class folder", [path for paths in by_folder.values() for path in paths])
