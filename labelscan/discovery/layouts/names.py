"""What the name of a file or folder says about its content."""

import re
from collections.abc import Sequence
from enum import IntEnum, auto
from functools import cache, lru_cache
from typing import NamedTuple

from labelscan.discovery.layouts import vocabulary as words
from labelscan.discovery.layouts.vocabulary import either
from labelscan.formats.registry import JPEG_SUFFIXES
from labelscan.model import words_of

_TO_TEMPLATE = bytes.maketrans(b"123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"000000000abcdefghijklmnopqrstuvwxyz")
_SAMPLE_WINDOWS = 8
_SAMPLE_WIDTH = 8
_DIGITS = re.compile("[0-9]+")
_GAP = "[-_. ]"


class Role(IntEnum):
    LABEL = auto()
    TASK = auto()  # Of folders: labels, unless a folder inside says otherwise
    IMAGE = auto()
    LIKELY_IMAGE = auto()
    DERIVED = auto()  # Instance maps, colour renderings and the like


class Name(NamedTuple):
    """A file name in parts. The stem ends at `end`, and holds the mark from `start` to `stop`."""

    role: Role | None
    mark: str
    suffix: str  # "" unless it is a picture
    start: int
    stop: int
    end: int

    @property
    def is_jpeg(self) -> bool:
        return self.suffix in JPEG_SUFFIXES


def read_names(names: Sequence[str]) -> list[Name]:
    """Names that differ only in their digits are read once, which makes a million of them cheap."""
    joined = "\0".join(names).encode(errors="surrogatepass").translate(_TO_TEMPLATE)
    return list(map(_read_template, joined.split(b"\0"))) if names else []


def stems(names: Sequence[str], parts: Sequence[Name]) -> list[str]:
    return [name[: part.end] for name, part in zip(names, parts, strict=True)]


def cores(names: Sequence[str], parts: Sequence[Name]) -> list[str]:
    """The stems without their marks."""
    return [name[: part.start] + name[part.stop : part.end] for name, part in zip(names, parts, strict=True)]


def sample(names: list[str]) -> list[str]:
    """Stretches of neighbours from all over a sorted list: enough to show how a folder is organised."""
    if len(names) <= _SAMPLE_WINDOWS * _SAMPLE_WIDTH:
        return names
    starts = (n * (len(names) - _SAMPLE_WIDTH) // (_SAMPLE_WINDOWS - 1) for n in range(_SAMPLE_WINDOWS))
    return [name for start in starts for name in names[start : start + _SAMPLE_WIDTH]]


def folder_role(name: str) -> Role | None:
    return _read_folder(_DIGITS.sub("0", name))


@lru_cache(maxsize=4096)
def _read_folder(name: str) -> Role | None:
    own = words_of(name)

    def has(vocabulary: tuple[str, ...]) -> bool:
        return any(map(_folder_word(vocabulary).fullmatch, own))

    known = words.DERIVED_ENDS + words.LABEL_FOLDERS + words.TASK_FOLDERS + words.IMAGE_FOLDERS
    last = next((word for word in reversed(own) if not _folder_word(known).fullmatch(word)), "")
    if _folder_word(words.DERIVED_FOLDERS).fullmatch(last) or re.search(words.DERIVED_PHRASES, "".join(own)):
        return Role.IMAGE if has(words.IMAGE_FOLDERS) and own[0] in ("color", "colour") else Role.DERIVED
    if has(words.LABEL_FOLDERS):
        return Role.LABEL
    if has(words.TASK_FOLDERS):
        return Role.LIKELY_IMAGE if has(words.IMAGE_FOLDERS) else Role.TASK
    if has(words.IMAGE_FOLDERS):
        return Role.LIKELY_IMAGE if has(words.MASK_QUALITIES) else Role.IMAGE
    return Role.LIKELY_IMAGE if own and _folder_word(words.LIKELY_IMAGE_FOLDERS).fullmatch(own[-1]) else None


@lru_cache
def _folder_word(vocabulary: tuple[str, ...]) -> re.Pattern[str]:
    split = "(?:train|val|valid|test|tr|ts)?"
    return re.compile(split + either(vocabulary) + split)


@cache
def _marks() -> list[tuple[Role, re.Pattern[str]]]:
    """A mark touches a gap or an end of the stem, unlike the same letters inside a hash."""
    label, image, derived = (
        f"(?:(?:{_GAP}|^){either(marks)}(?![a-z])|(?<=0){either(marks)}(?={_GAP}|$))"
        for marks in (words.LABEL_MARKS, words.IMAGE_MARKS, words.DERIVED_MARKS)
    )
    patterns = {Role.DERIVED: f"{label}{{,2}}{derived}$", Role.LABEL: f"{label}+", Role.IMAGE: f"{image}+"}
    return [(role, re.compile(pattern)) for role, pattern in patterns.items()]


_SUFFIX = re.compile("(" + re.sub("[0-9]", "0", "|".join(map(re.escape, words.PICTURE_SUFFIXES))) + ")+$")
_HINT = re.compile(either(words.LABEL_MARKS, words.IMAGE_MARKS, words.DERIVED_MARKS))


@lru_cache(maxsize=1 << 14)
def _read_template(encoded: bytes) -> Name:
    template = encoded.decode(errors="surrogatepass")
    found = _SUFFIX.search(template)
    stem = template[: found.start()] if found else template.rpartition(".")[0] or template
    suffix = found[1] if found else ""
    for role, pattern in _marks() if _HINT.search(stem) else ():
        if marks := list(pattern.finditer(stem)):
            start, stop = marks[-1].span()
            if start == 0 and re.match(_GAP, stem[stop:]):
                stop += 1
            return Name(role, marks[-1][0], suffix, start, stop, len(stem))
    return Name(None, "", suffix, len(stem), len(stem), len(stem))
