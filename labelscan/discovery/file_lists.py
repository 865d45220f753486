"""The files that `--files-from` names: in a report that `--list` printed, or in a split's list of paths."""

import csv
import json
import os
import re
from collections.abc import Iterator, Sequence

from labelscan.common import UnreadableError, UsageError, first_few, stem_of
from labelscan.discovery.discover import discover
from labelscan.formats.io.lines import read_small_text
from labelscan.model import MEMBER_SEPARATOR, Selection, in_image_folder

_VERDICT = re.compile(r"(?:OK|WARNING|FAILED|COUNTED): ")
_MOST_WORDS = 32


def with_listed_files(roots: Sequence[str], list_path: str, selection: Selection) -> tuple[str, ...]:
    """The listed files, and the roots that hold none of them."""
    try:
        text = read_small_text("/dev/stdin" if list_path == "-" else list_path)
    except (OSError, UnreadableError) as error:
        raise UsageError(f"--files-from {list_path}: {getattr(error, 'strerror', error)}") from None
    bases = list(dict.fromkeys([os.path.dirname(list_path), "", *roots]))
    found = {entry: _locate(entry, bases) for entry in _entries(text)}
    if not found:
        raise UsageError(f"--files-from {list_path} lists no files")
    if roots and not any(found.values()):  # As in VOC, whose lists have only the stems
        found = _by_stem(list(found), roots, selection)
    if missing := [entry for entry, paths in found.items() if not paths]:
        raise UsageError(f"--files-from {list_path}: found no label file for {first_few(missing, 3)}")
    files = [os.path.normpath(path) for paths in found.values() for path in paths if path]
    folders = {os.path.abspath(folder) + "/" for folder in {*map(os.path.dirname, files)}}
    whole = [
        root for root in roots if not any(one.startswith(os.path.abspath(root) + "/") for one in folders)
    ]
    if not whole + files:
        raise UsageError(f"--files-from {list_path} lists only images without labels")
    return (*whole, *files)


def _entries(text: str) -> list[str]:
    lines = [line.strip() for line in re.split(r"\r\n?|\n", text.strip())]
    if re.match(r'\{\s*"schema"', text):
        try:
            return [file["path"] for file in json.loads(text)["files"]]
        except (ValueError, KeyError, TypeError):
            raise UsageError("--files-from: that JSON is not the whole report of a scan") from None
    if lines[0].startswith("path,shape,"):
        return [row[0] for row in csv.reader(line[:4096] for line in lines[1:]) if row]
    if _VERDICT.match(lines[0]):
        last = text.strip().replace("\r", "").rpartition("\n\n")[2].split("\n")
        if last[0].startswith("Worst files"):
            raise UsageError("--files-from: that report shows only a few files; print it with --list bad")
        return [re.sub(r": (?:unreadable: .*|[^:]*)$", "", line) for line in last if ": " in line]
    return [line for line in lines if line and not line.startswith("# ")]


def _locate(entry: str, bases: list[str]) -> list[str]:
    """No paths where the entry names no file, and an empty one for a YOLO image without objects."""
    for name in _spellings(entry):
        for path in (os.path.join(base, name) for base in bases):
            head, images, tail = f"/{path}".rpartition("/images/")
            if images and os.path.isdir(labels := f"{head}/labels"[1:]):
                if os.path.exists(label := f"{labels}/{os.path.splitext(tail)[0]}.txt"):
                    return [label]
                if os.path.exists(path) and path.lower().endswith((".jpg", ".jpeg")):
                    return [""]
            if os.path.isfile(path) and not in_image_folder(path):
                return [path]
            if os.path.isdir(path) and "/" in name:
                return [path]
    return []


def _spellings(entry: str) -> Iterator[str]:
    """The whole line, and then its end, since a line may have an image and then its mask."""
    entry = entry.partition(MEMBER_SEPARATOR)[0]
    yield entry
    starts = [0, *(gap.end() for gap in re.finditer(r"[\s,;]+", entry))][:_MOST_WORDS]
    for name in (entry[start:].strip('"').replace("\\", "/") for start in starts):
        yield from (name, name.lstrip("/"))


def _by_stem(entries: list[str], roots: Sequence[str], selection: Selection) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {stem_of(entry): [] for entry in entries}
    for path in discover(roots, selection).files:
        found.get(stem_of(path), []).append(path)
    return found
