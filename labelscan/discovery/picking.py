"""Which of a dataset's files hold labels, as far as their names tell."""

import re
from dataclasses import replace
from itertools import filterfalse

from labelscan.formats import SHARD_NUMBER
from labelscan.formats.suffixes import ALL_MASK_SUFFIXES, CONTAINER_SUFFIXES, JPEG_SUFFIXES, RECORD_SUFFIXES
from labelscan.model.listing import Folder, Listing, ending_in

_TABLE_SUFFIXES = (".csv", ".tsv")
_IMAGE_WORD = r"(?:jpeg)?images?(?:tr|ts)?|imgs?|photos?|leftimg8bit"
_IMAGE_FOLDER = re.compile(rf"/(?:{_IMAGE_WORD})/", re.IGNORECASE)
_IMAGE_ARCHIVE = re.compile(
    rf"(?!.*(?:mask|label|annot|seg|gt))(?:.*[-_])?(?:{_IMAGE_WORD})[-_.]", re.IGNORECASE
)
_LABEL_FOLDER = re.compile(r"[/:](?:labels?|obj_[a-z]+_data)/", re.IGNORECASE)
_NOT_LABELS = re.compile(
    r"(?:readme|licen[cs]e|requirements|notes?|(?:sample_?)?submission|_?(?:predefined_)?class(?:es|_?names|_dict)"
    r"|label_?(?:map|names|colou?rs)|names|synsets?)(?:\.[a-z]+)*\.[a-z]+",
    re.IGNORECASE,
)
_LIST = re.compile(
    r"(?:labels|(?:train|val|valid|trainval|test)(?:[-_]?(?:list|labels|20\d\d))?)\.txt", re.IGNORECASE
)
_NOT_YOLO = re.compile(rf"{_NOT_LABELS.pattern}|{_LIST.pattern}|.*\.labels\.txt", re.IGNORECASE)
_NOTES_PER_TABLE = 3  # A few .txt files beside a table or a shard describe it.
_SURELY_COCO = re.compile(r"(?:.*\.coco|instances_.*)\.json", re.IGNORECASE)
_COCO = re.compile(
    r"(?!captions|image_info|.*categories)(?:.*(?:annotations?|instances|keypoints|panoptic|coco).*|train|val|valid|test)\.json",
    re.IGNORECASE,
)
_NUMBERED_RECORDS = re.compile(
    rf"(?:[^.]*|.*\.(?:tf)?records?){SHARD_NUMBER.pattern}(?:\.gz)?", re.IGNORECASE
)


def pick_label_files(folders: list[Folder], listing: Listing) -> list[Folder]:
    """The folders with only their label files, which are of one kind. The rest go to `listing.skipped`."""
    picked, kind = _most_likely(folders)
    for folder, kept in zip(folders, picked, strict=True):
        if len(kept.names) < len(folder.names):
            rest = replace(folder, names=sorted({*folder.names} - {*kept.names}))
            others = {name for other in (_shards, _tables) for name in other(rest)}
            listing.skip(
                f"lies beside {kind}; name it to scan it", replace(rest, names=sorted(others)).paths()
            )
            listing.skip("not a label file", replace(rest, names=sorted({*rest.names} - others)).paths())
    return picked


def in_image_folder(below: str) -> bool:
    return bool(_IMAGE_FOLDER.search("/" + below))


def in_label_folder(path: str) -> bool:
    return bool(_LABEL_FOLDER.search("/" + path))


def is_list_name(name: str) -> bool:
    """Whether a .txt is called like a list of samples, such as train.txt."""
    return bool(_LIST.fullmatch(name))


def _most_likely(folders: list[Folder]) -> tuple[list[Folder], str]:
    masks = [replace(folder, names=ending_in(folder.names, ALL_MASK_SUFFIXES)) for folder in folders]
    if _count(masks) == _count(folders):
        return masks, "masks"
    boxes = [replace(folder, names=_yolo(folder)) for folder in folders]
    # A plot or a preview does not make a detection dataset one of masks.
    surely_boxes = _count([folder for folder in boxes if in_label_folder(folder.prefix)])
    if surely_boxes > _count(masks):
        return boxes, "YOLO labels"
    if _count(masks):
        coco = [replace(folder, names=_surely_coco(folder)) for folder in folders]
        only_jpegs = _count(coco) and all(one.names == ending_in(one.names, JPEG_SUFFIXES) for one in masks)
        return (coco, "COCO files") if only_jpegs else (masks, "masks")
    for kind, find in (("shards", _shards), ("tables", _tables)):
        found = [replace(folder, names=find(folder)) for folder in folders]
        if _count(found) > max(surely_boxes, _count(boxes) // _NOTES_PER_TABLE):
            return found, kind
    return boxes, "YOLO labels"


def _yolo(folder: Folder) -> list[str]:
    return list(filterfalse(_NOT_YOLO.fullmatch, ending_in(folder.names, (".txt",))))


def _surely_coco(folder: Folder) -> list[str]:
    return list(filter(_SURELY_COCO.fullmatch, ending_in(folder.names, (".json",))))


def _shards(folder: Folder) -> list[str]:
    return [
        name
        for name in folder.names
        if (
            name.lower().endswith((*CONTAINER_SUFFIXES, *RECORD_SUFFIXES, ".labels"))
            or _NUMBERED_RECORDS.fullmatch(name)
        )
        and not (name.lower().endswith(".zip") and _IMAGE_ARCHIVE.match(name))
    ]


def _tables(folder: Folder) -> list[str]:
    return [
        name
        for name in folder.names
        if (name.lower().endswith(_TABLE_SUFFIXES) or _LIST.fullmatch(name) or _COCO.fullmatch(name))
        and not _NOT_LABELS.fullmatch(name)
    ]


def _count(folders: list[Folder]) -> int:
    return sum(len(folder.names) for folder in folders)
