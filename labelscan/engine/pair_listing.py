"""Lists the images of --images, and the files that a selection must not turn into orphans."""

import os
from bisect import bisect_left
from contextlib import suppress
from dataclasses import replace

from labelscan.engine.walk import Walk, identity_of
from labelscan.errors import UsageError
from labelscan.listing import Folder, Listing
from labelscan.presets.layouts import DERIVED, IMAGES, REPLACED, apply_layout
from labelscan.presets.layouts.vocabulary import PICTURE_SUFFIXES
from labelscan.splits import folders_of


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


def list_spares(listing: Listing, trees: list[str], named: list[str], aliases: dict[str, str]) -> None:
    """Lists the labels and images that are there, but were not asked about or go by another path."""
    labels, images = _aliased(listing.files, aliases), _aliased(listing.images, aliases)
    if listing.selection.glob or listing.selection.exclude:
        everything = Listing(selection=listing.selection)
        for root in trees:
            labels += _pictures(apply_layout(list(Walk(root, everything).folders()), everything))
        unselected = [
            path for root in listing.image_roots for path in _images_under(Walk(root, Listing()), listing)
        ]
        images += unselected if listing.image_roots else everything.images
    for prefix in {path[: path.rfind("/") + 1] for path in named}:
        with suppress(OSError):
            folder = Folder(prefix or ".", "", sorted(os.listdir(prefix or ".")))
            kept = [name for one in apply_layout([folder], Listing()) for name in one.names]
            labels += [prefix + name for name in kept if name.lower().endswith(PICTURE_SUFFIXES)]
    if labels or images:
        listing.spare_images = sorted({*images} - {*listing.images})
        listing.spare_labels = sorted({*labels}.difference(listing.files, listing.images, images))


def _images_under(walk: Walk, listing: Listing) -> list[str]:
    """The pictures that are not labels, which may lie among them under another spelling of the path."""
    folders = list(walk.folders())
    labels = [*listing.files, *listing.skipped.get(DERIVED, []), *listing.skipped.get(REPLACED, [])]
    homes = folders_of(labels)
    identities = list(map(identity_of, homes.table))
    shared = {identity_of(folder.prefix) for folder in folders}.intersection(identities)
    taken = {
        (identities[home], os.path.basename(path))
        for path, home in zip(labels, homes.ids.tolist(), strict=True)
        if identities[home] in shared
    }
    for number, folder in enumerate(folders if taken else []):
        identity = identity_of(folder.prefix)
        folders[number] = replace(folder, names=[one for one in folder.names if (identity, one) not in taken])
    paths = sorted(_pictures(folders))
    return paths + _aliased(paths, walk.aliases)


def _spelled_under(root: str, inner: str) -> str | None:
    """How the paths in `inner` start when they are listed from `root`, if it lies strictly inside."""
    below = os.path.relpath(os.path.realpath(inner), os.path.realpath(root))
    return None if below.split("/")[0] in (".", "..") else Folder(root, below + "/", []).prefix


def _pictures(folders: list[Folder]) -> list[str]:
    return [path for folder in folders for path in folder.paths() if path.lower().endswith(PICTURE_SUFFIXES)]


def _aliased(paths: list[str], aliases: dict[str, str]) -> list[str]:
    return [
        alias + path[len(real) :] for alias, real in aliases.items() for path in _starting_with(paths, real)
    ]


def _starting_with(paths: list[str], prefix: str) -> list[str]:
    """`paths` are sorted, and `prefix` ends in a slash, which "0" follows."""
    return paths[bisect_left(paths, prefix) : bisect_left(paths, prefix[:-1] + "0")]
