"""The files that `--files-from` names: in a report that `--list` printed, or in a split's list of paths."""

import csv
import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice

from labelscan.common import UnreadableError, UsageError, first_few, stem_of, with_ancestors
from labelscan.formats.io.lines import read_small_text
from labelscan.formats.registry import JPEG_SUFFIXES
from labelscan.model import MEMBER_SEPARATOR, in_image_folder
from labelscan.system import os

_VERDICT = re.compile(r"(?:OK|WARNING|FAILED|COUNTED): ")
_MOST_WORDS = 32


def with_listed_files(
    roots: Sequence[str], lists: Sequence[str], labels_under: Callable[[], list[str]]
) -> tuple[str, ...]:
    """Returns the files of all the lists, and the roots that hold none of them."""
    files = [path for one in dict.fromkeys(lists) for path in _listed(roots, one, labels_under)]
    above = with_ancestors(map(os.path.realpath, {*map(os.path.dirname, files)}))
    above |= with_ancestors(map(os.path.abspath, {*map(os.path.dirname, files)}))
    whole = [root for root in roots if above.isdisjoint((os.path.abspath(root), os.path.realpath(root)))]
    if not whole + files:
        raise UsageError(f"--files-from {lists[0]} lists only images without labels")
    return (*whole, *dict.fromkeys(files))


def _listed(roots: Sequence[str], list_path: str, labels_under: Callable[[], list[str]]) -> list[str]:
    try:
        text = read_small_text(0 if list_path == "-" else list_path)
    except (OSError, UnreadableError) as error:
        raise UsageError(f"--files-from {list_path}: {getattr(error, 'strerror', error)}") from None
    folders = list(filter(os.path.isdir, roots))
    named = {spelling(root) for root in folders for spelling in (os.path.abspath, os.path.realpath)}

    @cache
    def is_named(folder: str) -> bool:
        above = with_ancestors([os.path.abspath(folder), os.path.realpath(folder)])
        return not folders or not named.isdisjoint(above)

    bases = list(dict.fromkeys([os.path.dirname(list_path), "", *folders]))
    found = {}
    for entry in _entries(text):
        inside = (one for one in _locate(entry, bases) if is_named(os.path.dirname(one)))
        found[entry] = list(islice(inside, 1))
    if not found:
        raise UsageError(f"--files-from {list_path} lists no files")
    if roots and not any(found.values()):  # As in VOC, whose lists have only the stems
        found = _by_stem(list(found), labels_under())
    header = next(iter(found))
    if len(found) > 1 and not found[header] and re.fullmatch(r"[A-Za-z_ \"]*[,;\t][A-Za-z_ \",;\t]+", header):
        del found[header]
    if missing := [entry for entry, paths in found.items() if not paths]:
        where = f" in {first_few(folders, 2)}" if folders else ""
        raise UsageError(f"--files-from {list_path}: found no label file{where} for {first_few(missing, 3)}")
    return [os.path.normpath(path) for paths in found.values() for path in paths if os.path.lexists(path)]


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


def _locate(entry: str, bases: list[str]) -> Iterator[str]:
    """Yields what an entry may stand for, the likeliest first. A YOLO image may have no label file."""
    for name in _spellings(entry):
        for path in (os.path.join(base, name) for base in bases):
            head, images, tail = f"/{path}".rpartition("/images/")
            if images and os.path.isdir(labels := f"{head}/labels"[1:]):
                label = f"{labels}/{os.path.splitext(tail)[0]}.txt"
                if os.path.exists(label) or (os.path.exists(path) and path.lower().endswith(JPEG_SUFFIXES)):
                    yield label
            if (os.path.isfile(path) and not in_image_folder(name)) or (os.path.isdir(path) and "/" in name):
                yield path


def _spellings(entry: str) -> Iterator[str]:
    """The whole line, and then its end, since a line may have an image and then its mask."""
    entry = entry.partition(MEMBER_SEPARATOR)[0]
    yield entry
    starts = [0, *(gap.end() for gap in re.finditer(r"[\s,;]+", entry))][:_MOST_WORDS]
    for name in (entry[start:].strip('"').replace("\\", "/") for start in starts):
        yield from (name, name.lstrip("/"))


def _by_stem(entries: list[str], labels: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {stem_of(entry): [] for entry in entries}
    for path in labels:
        found.get(stem_of(path), []).append(path)
    return found
