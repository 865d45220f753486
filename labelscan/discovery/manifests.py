"""Files in which a dataset describes itself."""

import json
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from labelscan.common import UnreadableError, first_few, folder_of, stem_of
from labelscan.discovery.leftovers import BESIDE, LISTS, NO_LABELS
from labelscan.discovery.split_lists import with_listed_splits
from labelscan.discovery.words import Said, said_by
from labelscan.formats.io.lines import decoded, read_small_text
from labelscan.model import Layout, prefix_of
from labelscan.storage import Storage
from labelscan.system import os

_MOST_LIST_BYTES = 1 << 20
_SPECS = ("dataset.json", "data.yaml", "data.yml", "dataset.yaml")
_VOC_MASKS = "SegmentationClass"
_VOC_LISTS = ("train.txt", "val.txt", "trainval.txt", "default.txt")
_TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".lst", ".json", ".yaml", ".yml")


def with_manifests(storage: Storage, layout: Layout, folders: list[str]) -> Layout:
    """`folders` are the roots that are folders."""
    beside = (
        paths for reason, paths in layout.skipped.items() if reason.startswith((NO_LABELS, LISTS, BESIDE))
    )
    texts = [path for path in chain.from_iterable(beside) if path.endswith(_TEXT_SUFFIXES)]
    layout = _with_spec_file(storage, layout, folders, texts)
    if lists := [path for path in texts if path.endswith("/label_names.txt")]:
        # labelme exports each image to a folder of its own, and numbers the classes of each anew.
        contents = (
            decoded(content or b"").strip() for content in storage.read_small(lists, _MOST_LIST_BYTES)
        )
        names = ([name.strip() for name in text.splitlines()] for text in contents)
        layout = replace(layout, class_lists=dict(zip(lists, names, strict=True)))
    if layout.spec_file:
        layout = _as_nnunet(layout) if layout.spec_file.endswith(".json") else _as_ultralytics(layout)
    return with_listed_splits(_without_other_voc_images(layout), texts)


def _with_spec_file(storage: Storage, layout: Layout, folders: list[str], texts: list[str]) -> Layout:
    """Takes the dataset.json, or for YOLO labels the data.yaml, that speaks for all the label files."""
    candidates = {path: folder_of(path) for path in texts if path.rpartition("/")[2] in _SPECS}
    for root in folders:
        parent, name = os.path.split(root.rstrip("/"))
        # --glob may have turned away the root's own, and that of Dataset001/labelsTr lies above it.
        homes = [prefix_of(root), *[parent] * (not candidates and said_by(name) is Said.LABELS)]
        candidates = {os.path.join(home, spec): homes[0] for home in homes for spec in _SPECS} | candidates
    files = layout.files
    is_yolo = all(path[-4:].lower() == ".txt" for path in files)
    present = [
        path for path in sorted(candidates) if path.endswith(".json") != is_yolo and storage.identity(path)
    ]
    if not present or not files:
        return layout
    from labelscan.presets.spec_files import lists_classes

    if not (found := list(filter(lists_classes, present))):
        return layout
    if len(found) == 1 and all(path.startswith(candidates[found[0]]) for path in (files[0], files[-1])):
        return replace(layout, spec_file=found[0])
    return layout.noting(f"Did not use {first_few(found, 2)}: not for all the labels; see --spec")


def _as_nnunet(layout: Layout) -> Layout:
    """Holds dataset.json against the training labels that arrived."""
    labels = [path for path in layout.files if "labelsTr/" in path]
    if not labels or layout.selection.glob or layout.selection.exclude:
        return layout
    try:
        declared: dict[str, Any] = dict(json.loads(read_small_text(layout.spec_file or "")))
    except (ValueError, TypeError, RecursionError) as error:
        return replace(layout, unmet=[f"is not a valid JSON object: {error}"])
    unmet = []
    if isinstance(cases := declared.get("numTraining"), int) and cases != len(labels):
        unmet.append(f"declares {cases:,} training cases, and {len(labels):,} arrived")
    ending = str(declared.get("file_ending", ""))
    if others := [path for path in (*labels, *layout.images) if "Tr/" in path and not path.endswith(ending)]:
        unmet.append(f"declares the ending {ending}, which {others[0]} lacks")
    return replace(layout, unmet=unmet)


def _as_ultralytics(layout: Layout) -> Layout:
    """Keeps only the pairs that Ultralytics makes, by swapping the last `images` for `labels`."""

    def label_of(image: str) -> str:
        return os.path.splitext("/labels/".join(os.path.abspath(image).rsplit("/images/", 1)))[0] + ".txt"

    if layout.image_roots:
        return layout
    pairs = zip(layout.linked_files.tolist(), layout.linked_images.tolist(), strict=True)
    found = np.array(
        [label_of(layout.images[image]) == os.path.abspath(layout.files[row]) for row, image in pairs], bool
    )
    if not len(lost := np.setdiff1d(layout.linked_files, layout.linked_files[found])):
        return layout
    image = layout.images[layout.linked_images[layout.linked_files == lost[0]][0]]
    note = (
        f"Ultralytics will not find {layout.files[lost[0]]}: it looks for {os.path.relpath(label_of(image))}"
    )
    return replace(
        layout.noting(note),
        linked_files=layout.linked_files[found],
        linked_images=layout.linked_images[found],
        lone_labels=sorted([*layout.lone_labels, *(layout.files[row] for row in lost.tolist())]),
    )


def _without_other_voc_images(layout: Layout) -> Layout:
    """VOC keeps the images of all its tasks together, and lists those that have masks."""
    if not layout.lone_images:
        return layout
    spare: set[str] = set()
    for home in {path.partition(_VOC_MASKS)[0] for path in layout.files if _VOC_MASKS in path}:
        own = [path for path in layout.images if path.startswith(home + "JPEGImages/")]
        wanted = {word for name in _VOC_LISTS for word in _words(f"{home}ImageSets/Segmentation/{name}")}
        masks = {stem_of(path) for path in layout.files if path.startswith(home + _VOC_MASKS)}
        if wanted or len(own) > 2 * len(masks):
            spare.update(path for path in own if (stem := stem_of(path)) not in wanted and stem not in masks)
    if not spare:
        return layout
    lone = {name: [path for path in paths if path not in spare] for name, paths in layout.lone_images.items()}
    note = f"Expected no mask for {len(spare):,} of VOC's images, which serve other tasks"
    return replace(layout.noting(note), lone_images=lone)


def _words(path: str) -> list[str]:
    with suppress(OSError, UnreadableError):
        return read_small_text(path).split()
    return []
