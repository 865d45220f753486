"""Which of the files that are no pictures hold labels, and whether they or the masks are scanned."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from itertools import chain, filterfalse, groupby, islice
from typing import NamedTuple

from labelscan.common import UnreadableError, UsageError, folder_of, stem_of
from labelscan.discovery.leftovers import BESIDE, LISTS, NO_LABELS, Leftovers
from labelscan.formats.format import TEXT_HEAD_BYTES, Family, Format
from labelscan.formats.registry import FORMATS, JPEG_SUFFIXES, format_of
from labelscan.model import IMAGE_WORD, Selection, ending_in, read_split
from labelscan.storage import Source

_IMAGE_ARCHIVE = re.compile(
    rf"(?i)(?!.*(?:mask|label|annot|seg|gt))(?:.*[-_])?(?:{IMAGE_WORD})(?:[-_.].*)?\.zip$"
)
_NOT_LABELS = re.compile(
    r"(?i)(?:readme|licen[cs]e|requirements|notes?|(?:sample_?)?submission|_?(?:predefined_)?class(?:es|_?names|_dict)"
    r"|label_?(?:map|names|colou?rs)|names|synsets?)(?:\.[a-z]+)*\.[a-z]+|.*\.labels\.txt"
    r"|(?:captions|image_info|.*categories).*\.json"
)
_FORMATS = [one for one in FORMATS.values() if one.family in ("shard", "table", "sidecar")]
_NOTES_PER_TABLE = 3  # A few .txt files beside a table or a shard describe it.
_MOST_OPENED = 32  # Of one folder's files. If there are more, the first few speak for all.


class Picked(NamedTuple):
    paths: list[str]  # Empty where the masks are scanned
    kind: str
    is_pairable: bool = False


class Picker:
    def __init__(
        self, paths: list[str], selection: Selection, read_head: Callable[[str], bytes] | None
    ) -> None:
        """`read_head` gives the first bytes at a path inside an archive."""
        self._paths, self._is_in_archive = paths, read_head is not None
        self._holds_labels, self._head = (
            partial(holds_labels, selection),
            lru_cache(1024)(read_head or _head_on_disk),
        )
        self._named: dict[Family, list[str]] = defaultdict(list)  # What names alone make candidates
        self._usual, self._proven = (defaultdict[Format, list[str]](list) for _ in range(2))
        for folder, own in _by_folder(paths):
            self._sort_out(folder, [path[len(folder) :] for path in own])

    def _sort_out(self, folder: str, names: list[str]) -> None:
        usual = {one: found for one in _FORMATS if (found := self._usual_among(one, folder, names))}
        named = defaultdict[Family, set[str]](set)
        for format in usual:
            if not (format.outranks and format.signature):  # Only its content makes such a file a candidate.
                named[format.family].update(usual[format])
        for family in named:
            self._named[family] += [folder + name for name in sorted(named[family])]
        for format in (one for one in usual if one.outranks):
            self._usual[format] += [folder + name for name in usual[format]]
            proven = self._proven_among(format, folder, usual[format], named["table"])
            self._proven[format] += [folder + name for name in proven]

    @cached_property
    def has_labels(self) -> bool:
        return any(
            self._is_in_archive or self._holds_labels(path) for path in firsts(self.pick([], False).paths)
        )

    def pick(self, masks: list[str], has_images: bool) -> Picked:
        """`masks` are the pictures that would be scanned."""
        # Where several formats are proven, as when a dataset was exported twice, the larger export is read.
        for format in sorted(_FORMATS, key=lambda one: -len(self._proven[one])):
            if (found := self._proven[format]) and _outranks(format, found, masks, has_images):
                is_sidecar = format.family == "sidecar"  # A name proves few of those that have no signature.
                return Picked(
                    self._usual[format] if is_sidecar and not format.signature else found,
                    format.title,
                    is_sidecar,
                )
        if masks:
            return Picked([], "masks")
        shards, tables, sidecars = self._named["shard"], self._named["table"], self._named["sidecar"]
        if len(shards) > len(sidecars) // _NOTES_PER_TABLE:
            return Picked(shards, "shards")
        if (
            len(tables) > len(sidecars) // _NOTES_PER_TABLE
        ):  # A list of URLs must not stop the scan of the others.
            sure = [path for path in tables if not tables[1:] or _is_split(path) or self._holds_labels(path)]
            return Picked(sure or tables, "tables")
        return Picked(sidecars, "the labels of images", True)

    def leave_the_rest(self, picked: Picked, masks: list[str], leftovers: Leftovers) -> None:
        sidecars = {one: found for one, found in self._proven.items() if one.family == "sidecar"}
        beside = sorted(
            {*self._named["shard"], *self._named["table"], *chain(*sidecars.values())} - {*picked.paths}
        )
        opened = firsts(beside)
        lists = [path for path in opened if _is_list(path) and not self._holds_labels(path)]
        leftovers.skip(LISTS, lists)
        leftovers.skip(f"{BESIDE} {picked.kind}; name it to scan it", [*{*beside} - {*lists}])
        leftovers.skip(NO_LABELS, [*{*self._paths}.difference(picked.paths, beside)])
        # Outlines that are named like the masks, as in VOC, are the same labels again.
        outlines = [path for one in sidecars if one.outranks == "namesakes" for path in sidecars[one]]
        stems = set(map(stem_of, masks if outlines and not picked.paths else ()))
        again = {folder_of(path) for path in outlines if stem_of(path) in stems}
        leftovers.unread_labels += (
            one for one in opened if folder_of(one) not in again and self._holds_labels(one)
        )

    def _usual_among(self, format: Format, folder: str, names: list[str]) -> list[str]:
        usual = format.usual(names)
        if format.sure_content and len(some := ending_in(names, format.suffixes)) <= _MOST_OPENED:
            usual = sorted({*usual, *(name for name in some if self._shows(format, folder + name))})
        kept = list(
            filterfalse(_IMAGE_ARCHIVE.match if format.family == "shard" else _NOT_LABELS.fullmatch, usual)
        )
        if format.family != "sidecar":
            return kept
        # train.txt is a list of samples, but test.txt may also be the label of test.jpg.
        sure = {*kept} - {*FORMATS["csv"].usual(kept)}
        return [name for name in usual if name in sure or self._claims(format, folder, name)]

    def _proven_among(self, format: Format, folder: str, usual: list[str], tables: set[str]) -> list[str]:
        """Finds the files that have the format for sure, by their names or by their content."""
        if not format.signature:
            is_sure, is_opened = format.is_sure(folder), len(usual) <= _MOST_OPENED
            return [
                one
                for one in usual
                if is_sure or format.is_sure(one) or (is_opened and self._shows(format, folder + one))
            ]
        claimed = [name for name in usual[:_MOST_OPENED] if self._claims(format, folder, name)]
        if not claimed or format.family != "sidecar":
            return claimed
        # A damaged file among them must not be passed over, but a COCO export may lie among LabelMe's files.
        return [name for name in usual if name not in tables or self._claims(format, folder, name)]

    def _shows(self, format: Format, path: str) -> bool:
        return bool(format.sure_content and re.match(format.sure_content, self._head(path), re.DOTALL))

    def _claims(self, format: Format, folder: str, name: str) -> bool:
        return bool((head := self._head(folder + name)).strip()) and format.claims(name, head)


def _head_on_disk(path: str) -> bytes:
    with suppress(OSError, UnreadableError):
        return Source(path).head(TEXT_HEAD_BYTES)
    return b""


def holds_labels(selection: Selection, path: str) -> bool:
    """Tells whether a file holds labels. An empty one does not, and a damaged one does."""
    try:
        test = format_of(source := Source(path)).reader.holds_labels
        return bool(source.head(TEXT_HEAD_BYTES).strip()) and (test is None or test(source, selection))
    except UsageError:
        return False
    except (OSError, UnreadableError):
        return bool(_head_on_disk(path).strip())


def _by_folder(paths: list[str]) -> Iterator[tuple[str, Iterator[str]]]:
    return groupby(sorted(paths, key=folder_of), folder_of)


def firsts(paths: list[str]) -> list[str]:
    """Takes the few files of each folder that may be opened."""
    return [path for _, own in _by_folder(paths) for path in islice(own, _MOST_OPENED)]


def _is_list(path: str) -> bool:
    return path.endswith((".txt", ".csv")) and bool(
        read_split(stem := stem_of(path))[0] or "trainval" in stem
    )


def _is_split(path: str) -> bool:
    """train.csv and val.csv must have labels, while those of test.csv may be withheld."""
    return read_split(stem_of(path).partition(".")[0]) in (("train", 0), ("val", 0))


def _outranks(format: Format, found: list[str], masks: list[str], has_images: bool) -> bool:
    """Tells whether the pictures beside a proven format are its images, and no masks."""
    if format.outranks == "fewer masks":  # A plot or a preview does not make a dataset one of masks.
        return len(found) > len(masks)
    if not masks or format.outranks == "any masks":
        return bool(format.signature)  # What only its name proves competes with the other tables.
    if has_images and format.outranks == "namesakes":  # Pictures besides the images are masks.
        return False
    stems = {path.rpartition(".")[0] for path in found if format.outranks == "namesakes"}
    others = [path.rpartition(".")[0] for path in masks if not path.lower().endswith(JPEG_SUFFIXES)]
    return 2 * sum(map(stems.__contains__, others)) >= len(others)
