"""From the paths that were named to the one layout that scans, fixes and comparisons all use."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from labelscan.common import Patterns, UsageError, folder_of, is_within
from labelscan.discovery.assembly import assemble
from labelscan.discovery.leftovers import Leftovers, describe_nothing
from labelscan.discovery.looks import Peek
from labelscan.discovery.manifests import with_manifests
from labelscan.discovery.names import windows
from labelscan.discovery.placing import place, spells_out_endings, split_off_pictures
from labelscan.discovery.roles import NAMED, Verdict, Verdicts, having
from labelscan.discovery.series import Series, series_in
from labelscan.discovery.tree import Tree
from labelscan.discovery.unread import with_unread_forms
from labelscan.discovery.walk import repeats, walk
from labelscan.discovery.words import Said, said_by, split_in
from labelscan.formats.registry import CONTAINER_SUFFIXES, suffixes_of
from labelscan.model import Layout, Selection, ending_in
from labelscan.storage import Storage
from labelscan.system import os

_PACKED_SUFFIXES = tuple({*suffixes_of("table", "shard")} - {".txt"})
_MOST_TABLES = 3  # More files with a table's suffix belong to one sample each, as LabelMe's do.


def discover(
    storage: Storage, roots: Sequence[str], selection: Selection, count: Peek, images: Sequence[str] = ()
) -> Layout:
    """Lays out the roots. A file that is named needs no known suffix. `count` looks at a few files."""
    roots, images = tuple(dict.fromkeys(roots)), tuple(dict.fromkeys(images))
    folders, leftovers = [root for root in roots if _is_folder(storage, root)], Leftovers()
    named = _passing(sorted({*roots} - {*folders}), selection)
    placed = [
        *(_under(storage, root, selection, leftovers, count) for root in folders),
        _as_labels(named, ""),
    ]
    if images:
        joined = {one: verdict for verdicts in placed for one, verdict in verdicts.items()}
        placed = [_with_images(storage, joined, images, replace(selection, glob=()), leftovers)]
    may_overlap = len(roots) > 1 or len(images) > 1 or leftovers.dropped
    if may_overlap:
        _keep_once(storage, [one for own in placed for one in having(own, "labels")], selection, leftovers)
    trees = [Tree(verdicts, leftovers.kept) for verdicts in placed]
    if may_overlap:
        _keep_once(
            storage, [one for own in trees for one in having(own.verdicts, "images")], selection, leftovers
        )
    layout = with_unread_forms(assemble(Layout(roots, selection, images), trees, leftovers))
    if not layout.files and layout.unreachable.keys() <= set(roots):
        raise UsageError(describe_nothing(layout))
    if not layout.images and not images:
        homes = [*folders, *sorted({os.path.dirname(path) for path in windows(named)})]
        beside = (path for home in homes for path in _images_beside(storage, home))
        layout = replace(layout, images_beside=list(dict.fromkeys(beside)))
    return with_manifests(storage, layout, folders)


def _under(storage: Storage, root: str, selection: Selection, leftovers: Leftovers, count: Peek) -> Verdicts:
    paths = walk(storage, root, selection, leftovers)
    paths = _admitted(paths, root, selection) if selection.glob else paths
    if selection.glob and not paths:  # It may be meant for the members of archives.
        everything = walk(storage, root, replace(selection, glob=()), unused := Leftovers())
        return _as_labels(ending_in(unused.kept(everything), CONTAINER_SUFFIXES), root)
    if spells_out_endings(selection.glob):
        return _as_labels(paths, root)
    return place(paths, root, selection, leftovers, count)


def _keep_once(storage: Storage, series: list[Series], selection: Selection, leftovers: Leftovers) -> None:
    """Keeps each file that its own root admits under one of the paths that links and roots give it here."""
    admitted = [path for one in series for path in _admitted(one.paths, one.root, selection)]
    admitted.sort(key=leftovers.first_paths.__contains__)  # Real paths go first.
    leftovers.dropped.difference_update(admitted)
    leftovers.drop_repeats(repeats(storage, leftovers.kept(admitted)))


def _admitted(paths: list[str], root: str, selection: Selection) -> list[str]:
    excluded = {*Patterns.with_contents(selection.exclude, root).among(paths)}
    return [path for path in paths if path not in excluded]


def _as_labels(paths: list[str], root: str) -> Verdicts:
    are_tables = len(paths) <= _MOST_TABLES and ending_in(paths, _PACKED_SUFFIXES) == paths
    return dict.fromkeys(series_in(paths, root, None, not are_tables), NAMED)


def _with_images(
    storage: Storage, verdicts: Verdicts, roots: Sequence[str], selection: Selection, leftovers: Leftovers
) -> Verdicts:
    """Puts the pictures under --images in the place of the images that were found."""
    if missing := [root for root in roots if not os.path.isdir(root)]:
        cause = "not a folder" if os.path.exists(missing[0]) else "no such folder"
        raise UsageError(f"--images {missing[0]}: {cause}")
    inside = {one for one in verdicts if any(_lies_in_a_subfolder(one, root) for root in roots)}
    if inside.issuperset(labels := having(verdicts, "labels")):  # The labels lie among their images.
        inside.difference_update(labels)
    for one in inside.union(having(verdicts, "images")):
        leftovers.skip("images", one.paths)
        del verdicts[one]
    placed = [path for one in verdicts for path in one.paths]
    for root in roots:
        pictures = split_off_pictures(walk(storage, root, selection, leftovers))[0]
        taken = {*placed, *repeats(storage, placed + pictures).keys() - leftovers.first_paths.keys()}
        found = series_in([path for path in pictures if path not in taken], root)
        if not found and not selection.exclude:
            raise UsageError(f"--images {root}: no images there, apart from labels; --glob tells them apart")
        found = [one for one in found if one.said not in (Said.DERIVED, Said.OUTPUT)] or found
        verdicts |= dict.fromkeys(found, Verdict("images", "user", "images"))
    return verdicts


def _lies_in_a_subfolder(one: Series, folder: str) -> bool:
    """Tells whether a series lies in this folder, and the folder below the series' root."""
    home, root, folder = map(os.path.realpath, (folder_of(one.paths[0]), one.root, folder))
    return bool(one.root) and is_within(home, folder) and not is_within(root, folder)


def _passing(named: list[str], selection: Selection) -> list[str]:
    """Keeps the named files that --glob and --exclude let through, as where a shell expands `masks/*`."""
    compiled = cache(Patterns)

    def matches(patterns: tuple[str, ...], path: str) -> bool:
        folder, name = os.path.split(path)
        return bool(compiled(patterns, folder).select("", [name, path.removeprefix("./").lstrip("/")]))

    if selection.glob:
        named = [
            one for one in named if one.lower().endswith(CONTAINER_SUFFIXES) or matches(selection.glob, one)
        ]
    return [path for path in named if not matches(selection.exclude, path)] if selection.exclude else named


def _images_beside(storage: Storage, root: str) -> list[str]:
    """Finds the folders of images beside a root such as `data/masks` or `data/masks/val`."""
    parent, name = os.path.split(os.path.normpath(root))
    if split_in(name) and said_by(name) is Said.NOTHING:
        parent, name = os.path.split(parent)
    with suppress(OSError):
        if said_by(name) is Said.LABELS:
            found = storage.contents(parent or ".")
            beside = sorted(found.folders + found.linked_folders)
            return [os.path.join(parent, one) for one in beside if said_by(one) is Said.IMAGES]
    return []


def _is_folder(storage: Storage, root: str) -> bool:
    if re.match(r"[A-Za-z][\w+]+://", root):
        raise UsageError(f"{root}: URLs are not read; download or mount the dataset, and name its folder")
    try:
        return storage.is_folder(root) and not storage.is_one_sample(root)
    except OSError as error:
        if os.path.islink(root) and os.path.splitext(root)[1]:
            return False  # A dangling file among those that the shell expanded
        raise UsageError(f"{root or repr(root)}: {error.strerror}") from None
