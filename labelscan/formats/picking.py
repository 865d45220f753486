"""Which of a dataset's files hold labels, as far as their names tell."""

import re
from dataclasses import replace

from labelscan.formats import ALL_MASK_SUFFIXES, CONTAINER_SUFFIXES, RECORD_SUFFIXES, SHARD_NUMBER
from labelscan.listing import Folder, Listing

JPEG_SUFFIXES = (".jpg", ".jpeg")
_TABLE_SUFFIXES = (".csv", ".tsv")
_IMAGE_WORD = r"(?:jpeg)?images?(?:tr|ts)?|imgs?|photos?|leftimg8bit"
_IMAGE_FOLDER = re.compile(rf"/(?:{_IMAGE_WORD})/", re.IGNORECASE)
_IMAGE_ARCHIVE = re.compile(
    rf"(?!.*(?:mask|label|annot|seg|gt))(?:.*[-_])?(?:{_IMAGE_WORD})[-_.]", re.IGNORECASE
)
_LABEL_FOLDER = re.compile(r"/(?:labels?|obj_[a-z]+_data)/", re.IGNORECASE)
_NOT_LABELS = re.compile(
    r"(?:readme|licen[cs]e|requirements|notes?|(?:sample_?)?submission|_?(?:predefined_)?class(?:es|_?names|_dict)"
    r"|label_?(?:map|names|colou?rs)|names|synsets?)(?:\.[a-z]+)*\.[a-z]+",
    re.IGNORECASE,
)
_LIST = re.compile(
    r"(?:labels|(?:train|val|valid|trainval|test)(?:[-_]?(?:list|labels|20\d\d))?)\.txt", re.IGNORECASE
)
_COCO = re.compile(
    r"(?!captions|image_info)(?:.*(?:annotations?|instances|keypoints|panoptic|coco).*|train|val|valid|test)\.json",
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


def _most_likely(folders: list[Folder]) -> tuple[list[Folder], str]:
    pictures = [replace(folder, names=_ending(folder, ALL_MASK_SUFFIXES)) for folder in folders]
    if _count(pictures) == _count(folders):
        return pictures, "masks"
    boxes = [replace(folder, names=_yolo(folder)) for folder in folders]
    masks = sum(map(_count_masks, pictures, boxes))
    # A plot or a preview does not make a detection dataset one of masks.
    if _count(boxes) > masks and any(map(_is_evidently_yolo, boxes, pictures)):
        return boxes, "YOLO labels"
    if not masks:
        for kind, find in (("shards", _shards), ("tables", _tables)):
            if _count(found := [replace(folder, names=find(folder)) for folder in folders]) > _count(boxes):
                return found, kind
        if _count(boxes):
            return boxes, "YOLO labels"
    return pictures, "masks"


def _yolo(folder: Folder) -> list[str]:
    names = _ending(folder, (".txt",))
    return [name for name in names if not (_NOT_LABELS.fullmatch(name) or _LIST.fullmatch(name))]


def _is_evidently_yolo(boxes: Folder, pictures: Folder) -> bool:
    if _LABEL_FOLDER.search("/" + boxes.prefix):
        return bool(boxes.names)
    return _count_masks(pictures, boxes) < len(pictures.names) and bool(boxes.names)


def _count_masks(pictures: Folder, boxes: Folder) -> int:
    """Darknet keeps each photograph beside its text file."""
    if in_image_folder(pictures.below):
        return 0
    if boxes.names:
        stems = {name[:-4] for name in boxes.names}
        photographs = _ending(pictures, JPEG_SUFFIXES)
        if any(name.rpartition(".")[0] in stems for name in photographs):
            return len(pictures.names) - len(photographs)
    return len(pictures.names)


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


def _ending(folder: Folder, suffixes: tuple[str, ...]) -> list[str]:
    return [name for name in folder.names if name.lower().endswith(suffixes)]


def _count(folders: list[Folder]) -> int:
    return sum(len(folder.names) for folder in folders)
