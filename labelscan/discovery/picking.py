"""Which of a dataset's files hold labels, as far as their names tell."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import filterfalse

from labelscan.common.errors import UnreadableError
from labelscan.formats.format import HEAD_BYTES, Family, Format
from labelscan.formats.registry import FORMATS, JPEG_SUFFIXES, MASK_SUFFIXES
from labelscan.model.listing import Folder, Listing, ending_in
from labelscan.model.splits import IMAGE_WORD
from labelscan.storage.source import Source

_IMAGE_ARCHIVE = re.compile(
    rf"(?!.*(?:mask|label|annot|seg|gt))(?:.*[-_])?(?:{IMAGE_WORD})(?:[-_.].*)?\.zip$", re.IGNORECASE
)
_NOT_LABELS = re.compile(
    r"(?:readme|licen[cs]e|requirements|notes?|(?:sample_?)?submission|_?(?:predefined_)?class(?:es|_?names|_dict)"
    r"|label_?(?:map|names|colou?rs)|names|synsets?)(?:\.[a-z]+)*\.[a-z]+|.*\.labels\.txt",
    re.IGNORECASE,
)
_PACKED: tuple[Family, ...] = ("shard", "table")
_NOTES_PER_TABLE = 3  # A few .txt files beside a table or a shard describe it.
_MOST_OPENED = 32  # Of one folder's files. If there are more, the first few speak for all.


def pick_label_files(folders: list[Folder], listing: Listing) -> list[Folder]:
    """The folders with only their label files, which are of one kind. The rest go to `listing.skipped`."""
    picked, kind = _most_likely(folders)
    for folder, kept in zip(folders, picked, strict=True):
        if len(kept.names) < len(folder.names):
            rest = replace(folder, names=sorted({*folder.names} - {*kept.names}))
            others = {name for family in _PACKED for name in _usual(family, rest)}
            listing.skip(
                f"lies beside {kind}; name it to scan it", replace(rest, names=sorted(others)).paths()
            )
            listing.skip("not a label file", replace(rest, names=sorted({*rest.names} - others)).paths())
    return picked


def _most_likely(folders: list[Folder]) -> tuple[list[Folder], str]:
    def having(find: Callable[[Folder], list[str]]) -> list[Folder]:
        return [replace(folder, names=find(folder)) for folder in folders]

    masks = having(lambda folder: ending_in(folder.names, MASK_SUFFIXES))
    if _count(masks) == _count(folders):
        return masks, "masks"
    # Where several formats are proven, as when a dataset was exported twice, the larger export is read.
    proven = [(having(partial(_proven, one)), one) for one in FORMATS.values() if one.outranks]
    proven.sort(key=lambda pair: -_count(pair[0]))
    for found, format in proven:
        if _count(found) and _outranks(format, found, masks):
            whole = format.family == "sidecar" and not format.signature  # A name proves few of them.
            return having(partial(_usual_of, format)) if whole else found, format.title
    if _count(masks):
        return masks, "masks"
    sidecars = having(partial(_usual, "sidecar"))
    for family in _PACKED:
        found = having(partial(_usual, family))
        if _count(found) > _count(sidecars) // _NOTES_PER_TABLE:
            return found, f"{family}s"
    return sidecars, "the labels of images"


def _outranks(format: Format, found: list[Folder], masks: list[Folder]) -> bool:
    """Whether the pictures beside a proven format are its images, and no masks."""
    if format.outranks == "fewer masks":  # A plot or a preview does not make a dataset one of masks.
        return _count(found) > _count(masks)
    if not _count(masks):
        return bool(format.signature)  # What only its name proves competes with the other tables.
    stems = {_stem(path) for folder in found for path in folder.paths() if format.outranks == "namesakes"}
    others = [path for one in masks for path in one.paths() if not path.lower().endswith(JPEG_SUFFIXES)]
    return 2 * sum(_stem(path) in stems for path in others) >= len(others)


def _stem(path: str) -> str:
    return path.rpartition(".")[0]


def _proven(format: Format, folder: Folder) -> list[str]:
    """The folder's files that have the format for sure, by their names or by their content."""
    names = _usual_of(format, folder)
    if not format.signature:
        return names if format.is_sure(folder.prefix) else list(filter(format.is_sure, names))

    def is_claimed(name: str) -> bool:
        with suppress(OSError, UnreadableError):
            return format.claims(name, Source(folder.prefix + name).head(HEAD_BYTES))
        return False

    claimed = list(filter(is_claimed, names[:_MOST_OPENED]))
    # One file for each image has many siblings, and a damaged one among them must not be passed over.
    return names if claimed and (format.family == "sidecar" or names[_MOST_OPENED:]) else claimed


def _usual(family: Family, folder: Folder) -> list[str]:
    """The files that their names alone make candidates. A text format with a signature needs proof."""
    formats = [
        one for one in FORMATS.values() if one.family == family and not (one.outranks and one.signature)
    ]
    return sorted({name for one in formats for name in _usual_of(one, folder)})


def _usual_of(format: Format, folder: Folder) -> list[str]:
    names = format.usual(folder.names)
    if format.family == "shard":
        return list(filterfalse(_IMAGE_ARCHIVE.match, names))
    if format.family == "sidecar" and names:
        names = sorted({*names} - {*FORMATS["csv"].usual(names)})  # Lists of samples, such as train.txt
    return list(filterfalse(_NOT_LABELS.fullmatch, names))


def _count(folders: list[Folder]) -> int:
    return sum(len(folder.names) for folder in folders)
