"""Pairs the labels with their images, of which only the headers are read."""

import re
from itertools import chain

import numpy as np

from labelscan.census import Census, Sample
from labelscan.engine.crew import Crew, usable_cores
from labelscan.engine.pair_names import Matching, Side
from labelscan.engine.read import describe_failure
from labelscan.engine.schedule import Engine
from labelscan.formats import format_of
from labelscan.formats.base import Source
from labelscan.listing import Listing
from labelscan.pairs import Pairs
from labelscan.phrases import amount
from labelscan.presets.layouts.names import Role
from labelscan.presets.layouts.vocabulary import PICTURE_SUFFIXES, TEXT_SUFFIXES, UNLABELLED_FOLDERS, either
from labelscan.splits import words_of
from labelscan.traits import Traits

_MOST_IN_BATCH = 256


def image_paths(listing: Listing) -> list[str]:
    """The images whose headers pairing may need. Labels in text files have no size to compare."""
    is_text = (path.lower().endswith(TEXT_SUFFIXES) for path in listing.files)
    return listing.images if listing.images and not all(is_text) else []


def read_headers(paths: list[str], engine: Engine) -> Census:
    """One row for each path, without counts."""
    crew = Crew(engine.jobs or usable_cores())
    size = max(1, min(_MOST_IN_BATCH, len(paths) // (4 * crew.jobs)))

    def read_header(path: str) -> Sample:
        crew.raise_if_stopped()
        source = Source(path)
        try:
            return Sample(path, format_of(source).read_header(source))
        except Exception as error:  # Libraries raise anything at all on a damaged file.
            return Sample(path, error=describe_failure(error))

    def read_batch(start: int) -> Census:
        return Census.of([read_header(path) for path in paths[start : start + size]])

    return Census.concatenate(crew.run(lambda: crew.spread(read_batch, range(0, len(paths), size))))


def pair(
    census: Census, listing: Listing, engine: Engine, headers: Census | None
) -> tuple[Pairs | None, list[str]]:
    """The pairs, and notes on what was compared. `headers` are those of `image_paths`, if at hand."""
    if not listing.images:
        return None, []
    rows = _pairable_rows(census)
    if not rows:
        return None, ["Paired nothing: --images needs one label file for each image"] * bool(
            listing.image_roots
        )
    labels = census.paths_at(np.array(rows))
    matching = Matching(
        Side(labels + listing.spare_labels, listing.roots),
        Side(listing.images + listing.spare_images, listing.image_roots or listing.roots),
    )
    has_size = census.traits.where(_is_picture)[rows].tolist()
    joined = [
        (rows[label], listing.images[image])
        for label in range(len(rows))
        if has_size[label]
        for image in _plainest(matching.found.get(label, []), matching.images)
        if image < len(listing.images)
    ]
    if headers is None:
        headers = read_headers(sorted({path for _, path in joined}), engine)
    row_of = {path: row for row, path in enumerate(headers.paths)}
    label_rows, image_rows = (
        np.array([(row, row_of[path]) for row, path in joined], np.int64).reshape(-1, 2).T
    )
    # YOLO takes an image without a label file for one without objects.
    lone_images = (
        []
        if all(path[-4:].lower() == ".txt" for path in labels)
        else _lone_images(matching, listing, len(rows))
    )
    lone_labels = [path for label, path in enumerate(labels) if label not in matching.found]
    pairs = Pairs(headers, label_rows, image_rows, lone_labels, lone_images)
    return pairs, _notes(pairs, len(labels) - len(lone_labels))


def _is_picture(traits: Traits) -> bool:
    return traits.unit in ("pixel", "voxel") and traits.format not in ("", "tfrecord")


def _pairable_rows(census: Census) -> list[int]:
    """Masks, readable or not, and YOLO files."""
    is_flat = census.shapes.where(lambda shape: shape is not None and len(shape) < 2)
    chosen = (census.traits.where(_is_picture) & ~is_flat) | census.traits.where(
        lambda one: one.format == "yolo"
    )
    for row in np.flatnonzero(census.unreadable).tolist():
        chosen[row] = census.paths[row].lower().endswith(PICTURE_SUFFIXES)
    return list(np.flatnonzero(chosen).tolist())


def _plainest(rows: list[int], images: Side) -> list[int]:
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
    asked_about = set(
        chain.from_iterable(matching.partners[folder] for folder in set(labels.folders[:scanned]))
    )
    splits = {place.split for place in labels.places}
    named_split = len(splits) == 1 and None not in splits and bool(listing.image_roots)
    lone = []
    for folder, (place, rows) in enumerate(zip(images.places, images.rows_in, strict=True)):
        is_elsewhere = folder not in asked_about and (listing.selection.glob or (named_split and place.split))
        is_unlabelled = place.split == "test" or any(
            re.fullmatch(either(UNLABELLED_FOLDERS), word) for name in place.below for word in words_of(name)
        )
        if not is_elsewhere and not (is_unlabelled and covered.isdisjoint(rows) and len(images.places) > 1):
            lone += [row for row in rows if row not in covered and images.parts[row].role is not Role.DERIVED]
    return sorted(listing.images[row] for row in lone if row < len(listing.images))


def _notes(pairs: Pairs, paired: int) -> list[str]:
    notes = [f"Paired {amount(paired, 'label file')} with {'an image' if paired == 1 else 'their images'}"]
    failed = np.unique(pairs.image_rows[pairs.images.unreadable[pairs.image_rows]])
    if len(failed):
        first = pairs.images[int(failed[0])]
        notes.append(
            f"Could not read the size of {amount(len(failed), 'image')}: {first.path}: {first.error}"
        )
    return notes
