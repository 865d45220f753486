"""Joins a census with the images of its layout, of which only the headers are read."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from math import prod

import numpy as np

from labelscan.common import amount, folder_of, stem_of
from labelscan.discovery.links import Roster, link
from labelscan.discovery.series import series_in
from labelscan.formats.failures import passing_damage
from labelscan.formats.format import NamedImage
from labelscan.formats.registry import format_in, is_mask
from labelscan.model import EMPTY, Census, Layout, Pairs, places_in, words_of
from labelscan.model.geometry import displacement
from labelscan.storage import Source


def image_paths(layout: Layout, deep: bool) -> list[str]:
    """The images whose headers pairing may need, or else all. YOLO's labels have no size."""
    return layout.images if deep or not all(path.lower().endswith(".txt") for path in layout.files) else []


def pair(
    census: Census, layout: Layout, headers_of: Callable[[list[str]], Census]
) -> tuple[Pairs | None, list[str]]:
    """Returns the pairs, and notes on what was compared. `headers_of` may give more than it is asked for."""
    if not layout.images:
        return None, []
    rows = places_in(layout.files, census.paths)[layout.linked_files]
    labels, images = (
        rows[rows >= 0].tolist(),
        list(map(layout.images.__getitem__, layout.linked_images[rows >= 0].tolist())),
    )
    named = {
        row: _resolved(census.paths[row], own, layout.images) for row, own in _named_images(census, layout)
    }
    for row, own in named.items():
        found = dict.fromkeys(path for _, path in own if path)
        labels, images = labels + [row] * len(found), images + list(found)
    if not labels and not named and not layout.lone_labels:
        return None, ["Could not pair: --images needs one label file for each image"] * bool(
            layout.image_roots
        )
    has_size = census.traits.where(
        lambda one: is_mask(one) or one.detail("width") or format_in(one).names_images
    )
    compared = {path for path, sized in zip(images, has_size[labels].tolist(), strict=True) if sized}
    headers = headers_of(sorted(compared)) if compared else EMPTY
    unread = Census.build(sorted({*images}.difference(headers.paths)))
    headers = Census.concatenate([headers, unread]).sorted_by_path()
    embedded = set(census.paths_at(census.with_detail("holds_image")))
    pairs = Pairs(
        headers,
        np.array(labels, np.int64),
        places_in(images, headers.paths).astype(np.int64),
        lone_labels=[path for path in layout.lone_labels if path not in embedded],
        lone_images=sorted({path for paths in layout.lone_images.values() for path in paths}),
    )
    paired = len({*labels})
    note = f"Paired {amount(paired, 'label file')} with {'an image' if len(images) == 1 else 'their images'}"
    pairs = replace(pairs, misplaced=dict(_misplaced(census, pairs)))
    return _with_tables(pairs, census, layout, named), [note]


def _misplaced(census: Census, pairs: Pairs) -> Iterator[tuple[str, str]]:
    """Yields the masks whose georeference differs from their image's. Many sound masks have none."""
    sides = (census, pairs.label_rows), (pairs.images, pairs.image_rows)
    are_tiffs = [own.traits.where(lambda traits: traits.format == "tiff")[rows] for own, rows in sides]
    for number in np.flatnonzero(are_tiffs[0] & are_tiffs[1]).tolist():
        mask, path = census[pairs.label_rows[number]], pairs.images.paths[pairs.image_rows[number]]
        read = format_in(mask.header.traits).reader.georeference
        with passing_damage():
            if not (read and (own := read(Source(mask.path))) and (other := read(Source(path)))):
                continue
            shape = (mask.header.shape or ())[-2:]
            if own.system and other.system and own.system != other.system:
                yield (
                    mask.path,
                    f"has the coordinate system {own.system:.40}, but its image has {other.system:.40}",
                )
            elif own.affine and other.affine and (found := displacement(own.affine, other.affine, shape)):
                yield (
                    mask.path,
                    f"has another {found.what} than its image, by up to {found.distance:.6g} map units",
                )


def _named_images(census: Census, layout: Layout) -> Iterable[tuple[int, list[NamedImage]]]:
    for row in np.flatnonzero(
        census.traits.where(lambda one: format_in(one).names_images) & ~census.members
    ).tolist():
        if read := format_in(census.traits[row]).reader.named_images:
            with passing_damage():
                if names := list(read(Source(census.paths[row]), layout.selection)):
                    yield row, names


def _resolved(table: str, named: list[NamedImage], images: list[str]) -> list[tuple[NamedImage, str | None]]:
    """Finds each image. A loader is given one folder, so this takes the one that holds the most."""
    by_name = defaultdict(list)
    for path in images:
        by_name[path.rpartition("/")[2]].append(path)
        by_name[stem_of(path)].append(path)

    def places(name: str) -> dict[str, str]:
        name = name.removeprefix("./")
        folder, _, last = name.rpartition("/")
        end = f"/{folder}/" if folder else "/"
        found = (path for path in by_name.get(last, ()) if f"/{folder_of(path)}".endswith(end))
        return {f"/{folder_of(path)}"[: -len(end)]: path for path in found}

    options = {name: places(name) for name in {one.name for one in named}}
    votes = Counter(base for own in options.values() for base in own)
    best = max(
        votes,
        key=lambda base: (votes[base], len({*words_of(base)} & {*words_of(table)}), -len(base)),
        default="",
    )
    return [(one, options[one.name].get(best)) for one in named]


def _with_tables(
    pairs: Pairs, census: Census, layout: Layout, named: dict[int, list[tuple[NamedImage, str | None]]]
) -> Pairs:
    """Holds what tables say of their images against the images."""
    absent, misfits, lone = {}, defaultdict(list), list(pairs.lone_images)
    shapes = dict(zip(pairs.images.paths, pairs.images.shapes.tolist(), strict=True)) if named else {}
    turned = set(pairs.images.paths_at(pairs.images.traits.where(lambda traits: traits.orientation > 4)))
    for row, own in named.items():
        table, format = census.paths[row], census.traits[row].format
        found = {path for _, path in own if path}
        # The ids of a run-length table need not be the names of files.
        if (names := [one.name for one, path in own if not path]) and (found or format != "run-lengths"):
            absent[table] = list(dict.fromkeys(names))
        if format == "stylegan-json":  # Its loader looks every picture up.
            lone += [
                path for path in layout.images if path.startswith(folder_of(table)) and path not in found
            ]
        for image, path in own:
            if not (shape := shapes.get(path or "")) or len(shape) != 2:
                continue
            if None not in image.size and image.size not in (shape, shape[::-1] if path in turned else shape):
                misfits[table].append(
                    f"gives {path} the size {image.size[0]} x {image.size[1]}, "
                    f"but it is {shape[0]} x {shape[1]}"
                )
            elif image.pixels > prod(shape):
                misfits[table].append(f"has a run beyond the {prod(shape):,} pixels of {path}")
    return replace(pairs, absent=absent, misfits=dict(misfits), lone_images=sorted(lone))


def with_links(layout: Layout) -> Layout:
    """Pairs the files of a layout that was saved without its pairs."""
    labels, images = Roster(series_in(layout.files)), Roster(series_in(layout.images))
    links = link(labels, images)
    files = places_in(labels.paths, layout.files)[links.labels]
    found = places_in(images.paths, layout.images)[links.images]
    if not len(files):
        return layout.without_images() if len(layout.linked_files) else layout
    lone = [layout.images[row] for row in np.setdiff1d(np.arange(len(layout.images)), found).tolist()]
    is_yolo = all(path.endswith(".txt") for path in layout.files)
    return replace(
        layout,
        linked_files=files,
        linked_images=found,
        lone_labels=[layout.files[row] for row in np.setdiff1d(np.arange(len(layout.files)), files).tolist()],
        lone_images={}
        if is_yolo
        else {layout.sets[0]: [path for path in lone if "test" not in path.lower()]},
    )
