"""Files in which a dataset describes itself."""

import os
from contextlib import suppress

from labelscan.common import UnreadableError, first_few, stem_of
from labelscan.discovery.layouts.names import Role, folder_role
from labelscan.discovery.picking import NO_LABELS
from labelscan.discovery.walk import has_name
from labelscan.formats.io.lines import decoded, read_lines
from labelscan.formats.registry import STORAGE
from labelscan.model import Folder, Listing, prefix_of
from labelscan.storage import Source

_MOST_LIST_BYTES = 1 << 20
_SPECS = ("dataset.json", "data.yaml", "data.yml", "dataset.yaml")
_VOC_MASKS = "SegmentationClass"
_VOC_LISTS = ("train.txt", "val.txt", "trainval.txt", "default.txt")


def spec_candidates(root: str, folders: list[Folder]) -> dict[str, str]:
    """Paths that may hold the classes, each with the start of the paths that it speaks for."""
    found = {
        folder.prefix + name: folder.prefix
        for folder in folders
        for name in _SPECS
        if has_name(folder.names, name)
    }
    parent, name = os.path.split(root.rstrip("/"))
    # --glob may have turned away the root's own, and that of Dataset001/labelsTr lies above it.
    homes = [prefix_of(root), *[parent] * (not found and folder_role(name) is Role.LABEL)]
    return {os.path.join(home, spec): homes[0] for home in homes for spec in _SPECS} | found


def choose_spec_file(candidates: dict[str, str], listing: Listing) -> None:
    """Takes the dataset.json, or for YOLO labels the data.yaml, that speaks for all the label files."""
    files = listing.files
    is_yolo = all(path[-4:].lower() == ".txt" for path in files)
    present = [
        path for path in sorted(candidates) if path.endswith(".json") != is_yolo and STORAGE.identity(path)
    ]
    if not present:
        return
    from labelscan.presets.spec_files import lists_classes

    found = list(filter(lists_classes, present))
    if not found or not files:
        return
    if len(found) == 1 and all(path.startswith(candidates[found[0]]) for path in (files[0], files[-1])):
        listing.spec_file = found[0]
    else:
        listing.notes.append(f"Did not use {first_few(found, 2)}: not for all the labels; see --spec")


def read_class_lists(listing: Listing) -> None:
    """labelme exports each image to a folder of its own, and numbers the classes of each anew."""
    lists = [path for path in listing.skipped.get(NO_LABELS, ()) if path.endswith("/label_names.txt")]
    for path, content in zip(lists, STORAGE.read_small(lists, _MOST_LIST_BYTES), strict=True):
        listing.class_lists[path] = [name.strip() for name in decoded(content or b"").strip().splitlines()]


def spare_voc_images(label_folders: list[Folder], listing: Listing) -> None:
    """VOC keeps the images of all its tasks together, and lists those that have masks."""
    homes = {one.prefix.partition(_VOC_MASKS)[0] for one in label_folders if _VOC_MASKS in one.prefix}
    spare: set[str] = set()
    for home in homes:
        own = [path for path in listing.images if path.startswith(home + "JPEGImages/")]
        lists = [f"{home}ImageSets/Segmentation/{name}" for name in _VOC_LISTS]
        wanted = {name for path in lists for name in _words(path)}
        masks = {stem_of(path) for path in listing.files if path.startswith(home + _VOC_MASKS)}
        if masks and (wanted or len(own) > 2 * len(masks)):
            needed = wanted | masks
            spare.update(path for path in own if stem_of(path) not in needed)
    if spare:
        listing.images = [path for path in listing.images if path not in spare]
        listing.notes.append(f"Expected no mask for {len(spare):,} of VOC's images, which serve other tasks")


def _words(path: str) -> list[str]:
    with suppress(OSError, UnreadableError):
        return [word for line in read_lines(Source(path)) for word in line.split()]
    return []
