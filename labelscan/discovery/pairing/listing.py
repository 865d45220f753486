"""Lists the images of --images, and the files that a selection must not turn into orphans."""

import os
from bisect import bisect_left
from contextlib import suppress

from labelscan.common import UsageError, folder_of
from labelscan.discovery.layouts import IMAGES, apply_layout
from labelscan.discovery.layouts.names import Role, folder_role
from labelscan.discovery.layouts.vocabulary import PICTURE_SUFFIXES
from labelscan.discovery.walk import Walk
from labelscan.formats.registry import STORAGE
from labelscan.model import Folder, Listing, ending_in, folders_of, prefix_of, read_split


def list_images(listing: Listing) -> None:
    """Replaces the images that the layout found by those under `listing.image_roots`."""
    listing.images = []
    for root in listing.image_roots:
        if not os.path.isdir(root):
            raise UsageError(
                f"--images {root}: {'not a folder' if os.path.exists(root) else 'no such folder'}"
            )
        for own in filter(os.path.isdir, listing.roots):
            inside = _starting_with(listing.files, prefix) if (prefix := _spelled_under(own, root)) else []
            if 0 < len(inside) < len(listing.files):
                listing.skip(IMAGES, inside)
                listing.files = sorted({*listing.files} - {*inside})
    for root in listing.image_roots:
        found = _images_under(Walk(root, listing, (), listing.selection.exclude), listing)
        if not found and listing.files and not listing.selection.exclude:
            raise UsageError(
                f"--images {root}: no images there, apart from any labels; --glob tells them apart"
            )
        listing.images += found


def images_beside(root: str) -> list[str]:
    """The folders of images beside a root such as `data/masks` or `data/masks/val`."""
    parent, name = os.path.split(os.path.normpath(root))
    if read_split(name)[0] and folder_role(name) is None:
        parent, name = os.path.split(parent)
    with suppress(OSError):
        if folder_role(name) in (Role.LABEL, Role.TASK):
            found = STORAGE.contents(parent or ".")
            beside = sorted(found.folders + found.linked_folders)
            return [os.path.join(parent, one) for one in beside if folder_role(one) is Role.IMAGE]
    return []


def list_spares(listing: Listing, trees: list[str], named: list[str], aliases: dict[str, str]) -> None:
    """Lists the labels and images that are there, but were not asked about or go by another path."""
    labels, images = _aliased(listing.files, aliases), _aliased(listing.images, aliases)
    if listing.selection.glob or listing.selection.exclude:
        everything = Listing(selection=listing.selection)
        for root in trees:
            labels += _pictures(apply_layout(Walk(root, everything).folders(), everything))
        unselected = [
            path for root in listing.image_roots for path in _images_under(Walk(root, Listing()), listing)
        ]
        images += unselected if listing.image_roots else everything.images
    for prefix in {folder_of(path) for path in named}:
        with suppress(OSError):
            folder = Folder(prefix or ".", "", STORAGE.contents(prefix or ".").files)
            kept = [name for one in apply_layout([folder], Listing()) for name in one.names]
            labels += [prefix + name for name in ending_in(kept, PICTURE_SUFFIXES)]
    if labels or images:
        listing.spare_images = sorted({*images} - {*listing.images})
        listing.spare_labels = _without(sorted({*labels} - {*listing.files}), listing.images + images)


def _images_under(walk: Walk, listing: Listing) -> list[str]:
    """The pictures that are not labels, which may lie among them."""
    folders = walk.folders()
    pictures = _pictures(folders)
    paths = _without(pictures, listing.files)
    if len(paths) < len(pictures):
        apply_layout(folders, layout := Listing())
        paths = _without(layout.images, listing.files) or paths
    paths.sort()
    return paths + _aliased(paths, walk.aliases)


def _without(paths: list[str], others: list[str]) -> list[str]:
    """The paths that are not among the others, however their folders are spelled."""
    own, foreign = (folders_of(some).converted(STORAGE.identity) for some in (paths, others))
    if {*own.table}.isdisjoint(filter(None, foreign.table)):
        return paths
    taken = set(zip(foreign.tolist(), map(os.path.basename, others), strict=True))
    located = zip(paths, own.tolist(), strict=True)
    return [path for path, home in located if (home, os.path.basename(path)) not in taken]


def _spelled_under(root: str, inner: str) -> str | None:
    """How the paths in `inner` start when they are listed from `root`, if it lies strictly inside."""
    below = os.path.relpath(os.path.realpath(inner), os.path.realpath(root))
    return None if below.split("/")[0] in (".", "..") else prefix_of(root) + below + "/"


def _pictures(folders: list[Folder]) -> list[str]:
    return [path for folder in folders for path in ending_in(folder.paths(), PICTURE_SUFFIXES)]


def _aliased(paths: list[str], aliases: dict[str, str]) -> list[str]:
    return [
        alias + path[len(real) :] for alias, real in aliases.items() for path in _starting_with(paths, real)
    ]


def _starting_with(paths: list[str], prefix: str) -> list[str]:
    """`paths` are sorted, and `prefix` ends in a slash, which "0" follows."""
    return paths[bisect_left(paths, prefix) : bisect_left(paths, prefix[:-1] + "0")]
