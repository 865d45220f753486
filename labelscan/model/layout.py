"""What a scan was asked to look at, and what it found there."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from labelscan.model.values import Integers

Role: TypeAlias = Literal["labels", "images", "rendering", "output", "other"]
Basis: TypeAlias = Literal["user", "convention", "content", "name", "guess"]  # The strongest first

HIDDEN = "hidden"  # The reason for skipping a name that starts with a dot, or system litter
LITTER = frozenset({"__MACOSX", "Thumbs.db", "desktop.ini", "@eaDir", "lost+found", "$RECYCLE.BIN"})


@dataclass(frozen=True)
class Selection:
    """Which files, and which labels inside them."""

    glob: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    column: str | None = None
    key: str | None = None
    header: bool | None = None  # Whether a table starts with a header, where a fix must know
    # Real paths of the cache and the baseline, which are never labels
    own_files: tuple[str, ...] = field(default=(), compare=False)


class Placement(NamedTuple):
    """What one series of files was taken for, and why."""

    pattern: str
    files: int
    role: Role
    set: str | None
    basis: Basis
    reason: str


def _no_numbers() -> Integers:
    return np.empty(0, np.int32)


@dataclass(frozen=True, eq=False)
class Layout:
    """Where every file under the roots went. Only what --glob and --exclude turn away is not here."""

    roots: tuple[str, ...] = ()
    selection: Selection = field(default_factory=Selection)
    image_roots: tuple[str, ...] = ()  # From --images
    series: Sequence[Placement] = ()

    files: list[str] = field(default_factory=list)  # To be counted; sorted
    sets: Sequence[str] = ()  # The names of the label sets
    set_numbers: Integers = field(default_factory=_no_numbers)  # Of each file, where there are several sets
    listed_splits: dict[str, str] = field(default_factory=dict)  # By label file, from lists such as train.txt
    listed_twice: dict[str, str] = field(default_factory=dict)  # Label files, with the lists that name them
    unread_lists: dict[str, str] = field(default_factory=dict)  # Lists of a split, with the cause

    images: list[str] = field(default_factory=list)  # Sorted
    # Pair i joins `files[linked_files[i]]` with `images[linked_images[i]]`.
    linked_files: Integers = field(default_factory=_no_numbers)
    linked_images: Integers = field(default_factory=_no_numbers)
    lone_labels: list[str] = field(default_factory=list)
    lone_images: dict[str, list[str]] = field(default_factory=dict)  # By the set that should label them
    unpaired: list[str] = field(default_factory=list)  # Patterns of pictures that may be the labels' images
    images_beside: list[str] = field(default_factory=list)  # Folders of images that were not asked about

    unreachable: dict[str, str] = field(default_factory=dict)  # Links and folders, with the cause
    strays: list[str] = field(default_factory=list)  # Hidden files and folders, and system litter
    skipped: dict[str, list[str]] = field(default_factory=dict)  # Other paths left alone, by reason
    unread_labels: list[str] = field(default_factory=list)  # Skipped, though they hold labels
    notes: list[str] = field(default_factory=list)  # Choices made on the user's behalf

    spec_file: str | None = None  # Found beside the labels
    unmet: list[str] = field(default_factory=list)  # What that file declares, and the files do not bear out
    class_lists: dict[str, list[str]] = field(default_factory=dict)  # The names in each label_names.txt

    def noting(self, *notes: str) -> "Layout":
        return replace(self, notes=[*self.notes, *notes])

    def without_images(self) -> "Layout":
        empty = _no_numbers()
        return replace(
            self, images=[], linked_files=empty, linked_images=empty, lone_labels=[], lone_images={}
        )

    @property
    def skipped_count(self) -> int:
        return len(self.strays) + sum(map(len, self.skipped.values()))


def places_in(paths: list[str], among: list[str]) -> Integers:
    """Finds where each path is in `among`, or -1."""
    if not paths or paths is among or paths == among:
        return np.arange(len(paths), dtype=np.int32)
    index = {path: number for number, path in enumerate(among)}
    return np.fromiter(map(index.get, paths, repeat(-1)), np.int32, len(paths))


def prefix_of(root: str) -> str:
    """How the paths below a root start."""
    return root if not root or root.endswith(("/", "::")) else root + "/"


def is_hidden(name: str) -> bool:
    return (name.startswith(".") and name not in (".", "..")) or name in LITTER


def ending_in(names: list[str], suffixes: tuple[str, ...]) -> list[str]:
    """The names that have one of these lower-case suffixes, in any letter case."""
    last = names[-1] if names else ""
    # Most folders hold one kind of file, which a single count shows.
    for suffix in filter(last.lower().endswith, suffixes):
        if "\0".join(names).count(last[-len(suffix) :] + "\0") == len(names) - 1:
            return names
    return [name for name in names if name.lower().endswith(suffixes)]
