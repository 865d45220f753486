"""The registry of formats. base.py says what a format module offers."""

import os
import re
from importlib import import_module
from types import ModuleType

from labelscan.census import MEMBER_SEPARATOR
from labelscan.errors import UnreadableError
from labelscan.formats.base import HEAD_BYTES, Source
from labelscan.traits import Traits

# By module. A suffix makes a file a candidate; its content decides the format.
MASK_SUFFIXES: dict[str, tuple[str, ...]] = {
    "png": (".png",),
    "tiff": (".tif", ".tiff", ".btf", ".tf8"),
    "gif": (".gif",),
    "bmp": (".bmp",),
    "jpeg": (".jpg", ".jpeg"),
    "webp": (".webp",),
    "nifti": (".nii", ".nii.gz"),
    "nrrd": (".nrrd", ".nhdr"),
    "metaimage": (".mha", ".mhd"),
    "npy": (".npy",),
    "npz": (".npz",),
    "hdf5": (".h5", ".hdf5"),
}
ALL_MASK_SUFFIXES = tuple(suffix for suffixes in MASK_SUFFIXES.values() for suffix in suffixes)

_PACKED_SUFFIXES: dict[str, tuple[str, ...]] = {
    "parquet": (".parquet", ".pq"),
    "zip": (".zip",),
    "tar": (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz"),
    "tfrecord": tuple(
        name + end for name in (".tfrecord", ".tfrecords", ".tfrec", ".record") for end in ("", ".gz")
    ),
}
CONTAINER_SUFFIXES = _PACKED_SUFFIXES["parquet"] + _PACKED_SUFFIXES["zip"] + _PACKED_SUFFIXES["tar"]
RECORD_SUFFIXES = _PACKED_SUFFIXES["tfrecord"]
TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".lst", ".list", ".json")  # Text has no signature.
SHARD_NUMBER = re.compile(r"[-_](\d{1,9})-of-(\d{1,9})(?!\d)")

_SUFFIXES = MASK_SUFFIXES | _PACKED_SUFFIXES
# A TFRecord starts with a length, which can look like any signature, and NIfTI takes any damaged gzip.
_ORDER = ("tfrecord", "tar", *MASK_SUFFIXES, "parquet", "zip")
_NOT_REWRITTEN = {
    **dict.fromkeys(
        ("tar", "zip"),
        "archives and shards are not rewritten; unpack the labels, fix them and pack them again",
    ),
    "coco": "COCO files are not rewritten, as other files refer to their ids; map the ids in the loader",
    "imagefolder": "its label is its folder's place in the alphabet; add or rename folders",
    "stylegan": "shards and their labels are not rewritten; write them again from corrected labels",
    "tfrecord": "shards are not rewritten; write them again from corrected labels",
}


def format_of(source: Source) -> ModuleType:
    """The module that reads this file."""
    with source.open() as file:
        head = file.read(HEAD_BYTES)
    return _module(_format_name(source.path, head))


def container_of(path: str) -> str:
    """The file on disk that a census row comes from."""
    end = path.find(MEMBER_SEPARATOR)
    while end >= 0 and not (path[:end].lower().endswith(CONTAINER_SUFFIXES) or os.path.isfile(path[:end])):
        end = path.find(MEMBER_SEPARATOR, end + 1)
    return path if end < 0 else path[:end]


def rewrite_refusal(path: str, traits: Traits) -> str | None:
    """Why this census row cannot be rewritten, if so."""
    return _NOT_REWRITTEN.get("tar" if container_of(path) != path else traits.format)


def _module(name: str) -> ModuleType:
    return import_module(f"labelscan.formats.{name}")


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
