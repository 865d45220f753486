"""The registry of formats. base.py says what a format module offers."""

from importlib import import_module
from types import ModuleType

from labelscan.errors import UnreadableError
from labelscan.formats.base import HEAD_BYTES, Source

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


def format_of(source: Source) -> ModuleType:
    """The module that reads this file."""
    with source.open() as file:
        head = file.read(HEAD_BYTES)
    name = source.path.lower()
    # Trying the suffix's own format first saves importing the others.
    for candidate in sorted(MASK_SUFFIXES, key=lambda one: not name.endswith(MASK_SUFFIXES[one])):
        module = import_module(f"labelscan.formats.{candidate}")
        if module.recognises(head):
            return module
    raise UnreadableError(_describe_unknown(head))


def _describe_unknown(head: bytes) -> str:
    if not head:
        return "the file is empty"
    if head.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer, not the file itself; run `git lfs pull`"
    if head.lstrip()[:14].lower().startswith((b"<!doctype html", b"<html")):
        return "a web page, not labels; its download probably failed"
    if not head.strip(b"\0"):
        return "the file starts with nothing but zero bytes; its copy probably failed"
    return f"not in a known label format (it starts with the bytes {head[:8].hex(' ')})"
