"""The registry of formats. base.py says what a format module offers."""

import re
from contextlib import suppress
from importlib import import_module
from types import ModuleType

from labelscan.common.errors import UnreadableError
from labelscan.formats.base import HEAD_BYTES, Source
from labelscan.formats.suffixes import MASK_SUFFIXES, PACKED_SUFFIXES, TEXT_SUFFIXES

SHARD_NUMBER = re.compile(r"[-_](\d{1,9})-of-(\d{1,9})(?!\d)")

_SUFFIXES = MASK_SUFFIXES | PACKED_SUFFIXES
# A TFRecord starts with a length, which can look like any signature, and NIfTI takes any damaged gzip.
_ORDER = ("tfrecord", "tar", *MASK_SUFFIXES, "parquet", "zip")
_FAMILIES = {
    "images": ("gif", "bmp", "jpeg", "webp"),
    "volumes": ("nifti", "nrrd", "metaimage"),
    "arrays": ("npy", "npz", "hdf5", "stylegan"),
    "tables": ("csv", "parquet"),
    "annotations": ("coco", "yolo"),
    "containers": ("tar", "zip", "tfrecord"),
}


def format_of(source: Source) -> ModuleType:
    """The module that reads this file."""
    with source.open() as file:
        head = file.read(HEAD_BYTES)
    return _module(_format_name(source.path, head))


def is_table(path: str) -> bool:
    """Whether the file holds the labels of many samples, as rows."""
    with suppress(OSError, UnreadableError):
        return format_of(Source(path)).__name__.rpartition(".")[2] in _FAMILIES["tables"]
    return False


def _module(name: str) -> ModuleType:
    family = next((family for family, names in _FAMILIES.items() if name in names), None)
    return import_module(
        f"labelscan.formats.{family}.{name}" if family else f"labelscan.formats.{name}.reader"
    )


def _format_name(path: str, head: bytes) -> str:
    name = path.rpartition("/")[2].lower()
    own = next((one for one, suffixes in _SUFFIXES.items() if name.endswith(suffixes)), None)
    # Trying the suffix's own format first saves importing the others.
    if own and _module(own).recognises(head):
        return own
    if name.endswith(".labels") and _module("npy").recognises(head):
        return "stylegan"
    failure = _describe_failed_copy(head)
    text = name.endswith(TEXT_SUFFIXES) and not failure
    if text and b"\0" not in head:
        if name.endswith(".txt") and _module("yolo").is_yolo(path, head):
            return "yolo"
        return "coco" if name.endswith(".json") else "csv"
    if name.endswith((".gz", ".bz2", ".xz")) and name.rpartition(".")[0].endswith(TEXT_SUFFIXES):
        raise UnreadableError("a compressed table is not read; decompress it")
    if not own and SHARD_NUMBER.search(name):
        own = "tfrecord"
    found = next((candidate for candidate in _ORDER if _module(candidate).recognises(head)), None)
    # An empty or damaged shard has no signature, or only gzip's.
    if (
        own in ("tar", "tfrecord")
        and found in (None, "nifti")
        and (not failure or (own == "tar" and not any(head)))
    ):
        return own
    if found:
        return found
    if text:
        raise UnreadableError("it has zero bytes, so it is damaged or UTF-16; save it as UTF-8")
    raise UnreadableError(failure or _describe_unknown(head))


def _describe_failed_copy(head: bytes) -> str | None:
    if head.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer, not the file itself; run `git lfs pull`"
    if head.lstrip()[:14].lower().startswith((b"<!doctype html", b"<html")):
        return "a web page, not labels; its download probably failed"
    if head and not head.strip(b"\0"):
        return "the file starts with nothing but zero bytes; its copy probably failed"
    return None


def _describe_unknown(head: bytes) -> str:
    if not head:
        return "the file is empty"
    if head.startswith(b"\x28\xb5\x2f\xfd"):
        return "compressed with Zstandard, which is not read; decompress it, or use gzip"
    return f"not in a known label format (it starts with the bytes {head[:8].hex(' ')})"
