"""Pairs the labels with their images, of which only the headers are read."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from labelscan.common import amount
from labelscan.discovery.layouts.names import Role, folder_role
from labelscan.discovery.layouts.vocabulary import PICTURE_SUFFIXES, TEXT_SUFFIXES, UNLABELLED_FOLDERS, either
from labelscan.discovery.pairing.folders import Place
from labelscan.discovery.pairing.names import Matching, NamedFiles
from labelscan.formats.registry import format_in, is_mask, of_family
from labelscan.model import Census, Integers, Listing, Pairs, ending_in, read_split, words_of


def image_paths(listing: Listing, deep: bool) -> list[str]:
    """The images whose headers pairing may need, or else all. Labels in text files have no size."""
    is_text = (path.lower().endswith(TEXT_SUFFIXES) for path in listing.files)
    return listing.images if listing.images and (deep or not all(is_text)) else []


def pair(
    census: Census, listing: Listing, headers_of: Callable[[list[str]], Census]
) -> tuple[Pairs | None, list[str]]:
    """The pairs, and notes on what was compared. `headers_of` may give more images than it is asked for."""
    if not listing.images:
        return None, []
    if not len(rows := _pairable_rows(census)):
        note = "Paired nothing: --images needs one label file for each image"
        return None, [note] if listing.image_roots else []
    labels = census.paths_at(rows)
    matching = _matching(labels, listing)
    sized = np.flatnonzero(census.traits.where(is_mask)[rows])
    own, paths = _compared(matching, sized.tolist(), listing.images)
    headers = headers_of(sorted(set(paths)))
    row_of = {path: row for row, path in enumerate(headers.paths)}
    image_rows = np.array([row_of.get(path, -1) for path in paths], np.int64)
    # YOLO takes an image without a label file for one without objects.
    is_yolo = len(ending_in(labels, (".txt",))) == len(labels)
    pairs = Pairs(
        headers,
        rows[own][image_rows >= 0],
        image_rows[image_rows >= 0],
        lone_labels=[path for label, path in enumerate(labels) if label not in matching.found],
        lone_images=[] if is_yolo else _lone_images(matching, listing, len(labels)),
    )
    return pairs, [_note(len(labels) - len(pairs.lone_labels))]


def image_of_each(listing: Listing) -> dict[str, str]:
    """By label file, its first image. This needs only names, so a shard can ask it."""
    own, paths = _compared(_matching(listing.files, listing), range(len(listing.files)), listing.images)
    return {listing.files[label]: path for label, path in zip(reversed(own), reversed(paths), strict=True)}


def _matching(labels: list[str], listing: Listing) -> Matching:
    images = NamedFiles(listing.images + listing.spare_images, listing.image_roots or listing.roots)
    return Matching(NamedFiles(labels + listing.spare_labels, listing.roots), images)


def _compared(matching: Matching, labels: Iterable[int], images: list[str]) -> tuple[list[int], list[str]]:
    """The label and the image's path of each pair."""
    own, paths = [], []
    for label in labels:
        for image in _plainest(matching.found.get(label, []), matching.images):
            if image < len(images):
                own.append(label)
                paths.append(images[image])
    return own, paths


def _pairable_rows(census: Census) -> Integers:
    """Masks and sidecars, readable or not."""
    is_flat = census.shapes.where(lambda shape: shape is not None and len(shape) < 2)
    sidecars = {format for format in map(format_in, census.traits.table) if format.family == "sidecar"}
    suffixes = (*PICTURE_SUFFIXES, *(suffix for format in sidecars for suffix in format.suffixes))
    chosen = (census.traits.where(is_mask) & ~is_flat) | of_family(census, "sidecar")
    for row in np.flatnonzero(census.unreadable).tolist():
        chosen[row] = census.paths[row].lower().endswith(suffixes)
    return np.flatnonzero(chosen)


def _plainest(rows: list[int], images: NamedFiles) -> list[int]:
    """A mask must fit `images/a.jpg`, but not its copy in `images_small`."""
    if len(rows) < 2:
        return rows
    fewest = min(len(images.place(row).words) for row in rows)
    return [row for row in rows if len(images.place(row).words) == fewest]


def _lone_images(matching: Matching, listing: Listing, scanned: int) -> list[str]:
    """The images without a label, less the folders of which none is expected."""
    labels, images, covered = matching.labels, matching.images, matching.covered()
    if len(covered) == len(images.stems):
        return []
    folders: Iterable[int] = range(len(images.places))
    if listing.selection.glob or (listing.image_roots and _is_part(labels.places, images.places)):
        folders = {folder for own in set(labels.folders[:scanned]) for folder in matching.partners[own]}
    lone = []
    for folder in folders:
        rows = images.rows_in[folder]
        if not (_may_be_unlabelled(images.places[folder]) and covered.isdisjoint(rows)):
            lone += [row for row in rows if row not in covered and images.parts[row].role is not Role.DERIVED]
    return sorted(listing.images[row] for row in lone if row < len(listing.images))


def _is_part(labels: list[Place], images: list[Place]) -> bool:
    """Whether the roots name only some of the images' folders, as `masks/val` does."""
    names = {name.lower() for place in images for name in place.below if folder_role(name) is None}
    splits = {place.split for place in images} - {None}
    return all(place.root_name in names or read_split(place.root_name)[0] in splits for place in labels)


def _may_be_unlabelled(place: Place) -> bool:
    words = (word for name in place.below for word in words_of(name))
    return place.split == "test" or any(re.fullmatch(either(UNLABELLED_FOLDERS), word) for word in words)


def _note(paired: int) -> str:
    return f"Paired {amount(paired, 'label file')} with {'an image' if paired == 1 else 'their images'}"
