"""Sorts out a folder in which masks lie among their images or their renderings."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TypeAlias

from labelscan.discovery.layouts.names import Name, Role, cores, read_names, sample, stems
from labelscan.discovery.layouts.vocabulary import RAW_MARK, TRAINING_MARK
from labelscan.model import ending_in

_LEAST_MATCHED = 0.1  # Of one kind of file. A few chance matches do not make all the others images.

FileKind: TypeAlias = tuple[Role | None, str, str]  # Role, mark and suffix
_NO_PICTURE: FileKind = (None, "", "")


@dataclass
class Group:
    """The files of one kind."""

    names: list[str] = field(default_factory=list)
    parts: list[Name] = field(default_factory=list)

    def stems(self) -> list[str]:
        return stems(self.names, self.parts)

    def cores(self) -> list[str]:
        return cores(self.names, self.parts)

    def matches(self, keys: set[str]) -> bool:
        names = sample(self.names)
        parts = read_names(names)
        spellings = [stems(names, parts), cores(names, parts)]
        if parts[0].role is Role.IMAGE:  # Of the two marks in a_t1_img, the mask may share one.
            spellings.append([stem.rpartition("_")[0] or stem for stem in spellings[0]])
        matched = sum(not keys.isdisjoint(own) for own in zip(*spellings, strict=True))
        return matched >= _LEAST_MATCHED * len(names)


@dataclass
class Sorted:
    """The names that are not labels."""

    images: list[str] = field(default_factory=list)
    derived: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    image_kinds: set[FileKind] = field(default_factory=set)


def sort_files(names: list[str], folder: Role | None, yolo: bool) -> Sorted:
    """`folder` is what the folder is known to hold, and `yolo` whether text files are known to be labels."""
    if not _looks_mixed(sample(names)):
        return Sorted()
    groups = group_by_kind(names)
    texts = {name[:-4] for name in ending_in(groups.pop(_NO_PICTURE, Group()).names, (".txt",))}
    replaced = _pop_raw_ids(groups)
    kinds = _image_kinds(groups, texts, folder, yolo)
    images = [name for kind in kinds for name in groups.pop(kind).names]
    derived = _pop_derived(groups, among_images=bool(images))
    return Sorted(images + _misread_images(groups) if images else [], derived, replaced, kinds)


def _looks_mixed(names: list[str]) -> bool:
    kinds = {part[:3] for part in set(read_names(names)) if part.suffix}
    return len(kinds) > 1 or (bool(kinds) and ".txt" in "".join(names).lower())


def _pop_derived(groups: dict[FileKind, Group], among_images: bool) -> list[str]:
    """Renderings and instance maps of samples that also have a class mask."""
    derived = [kind for kind in groups if kind[0] is Role.DERIVED]
    if not derived:
        return []
    masks = {key for kind, group in groups.items() if kind not in derived for key in _mask_keys(group)}
    if among_images:  # As in ACDC's p1_4d beside p1_frame01
        masks.update([key.rpartition("_")[0] for key in masks])
    return [name for kind in derived if groups[kind].matches(masks) for name in groups.pop(kind).names]


def _misread_images(groups: dict[FileKind, Group]) -> list[str]:
    """Images whose own names hold a mark by chance, as `ski_mask.jpg` beside `ski_mask.png` does."""
    if len(groups) < 2:
        return []
    marked = {core for kind, group in groups.items() if kind[0] is Role.LABEL for core in group.cores()}
    twins = marked.union(*(group.stems() for group in groups.values() if not group.parts[0].is_jpeg))
    return [
        name
        for kind, group in groups.items()
        if kind[0] in (Role.LABEL, Role.DERIVED)
        for name, stem in zip(group.names, group.stems(), strict=True)
        if stem in (twins if group.parts[0].is_jpeg else marked)
    ]


def group_by_kind(names: list[str]) -> dict[FileKind, Group]:
    """Files other than pictures make one group."""
    groups: dict[FileKind, Group] = defaultdict(Group)
    parts = read_names(names)
    group_of = {part: groups[part[:3] if part.suffix else _NO_PICTURE] for part in dict.fromkeys(parts)}
    for name, part in zip(names, parts, strict=True):
        group = group_of[part]
        group.names.append(name)
        group.parts.append(part)
    return dict(groups)


def _mask_keys(group: Group) -> list[str]:
    """The names that other files of the same samples would have."""
    if group.parts[0].role is Role.LABEL:
        return group.cores()
    return [] if group.parts[0].is_jpeg else group.stems()


def _pop_raw_ids(groups: dict[FileKind, Group]) -> list[str]:
    """Only a file whose own twin exists is replaced, so that a half-done conversion shows."""
    converted = {core for kind, group in groups.items() if TRAINING_MARK in kind[1] for core in group.cores()}
    replaced = []
    for kind, group in list(groups.items()) if converted else []:
        if kind == (None, "", ".png") or kind[1].endswith(RAW_MARK):
            twinned = [core in converted for core in group.cores()]
            replaced += [name for name, twin in zip(group.names, twinned, strict=True) if twin]
            del groups[kind]  # Those without a twin are labels, whatever lies beside them.
    return replaced


def _image_kinds(
    groups: dict[FileKind, Group], texts: set[str], folder: Role | None, yolo: bool
) -> set[FileKind]:
    candidates = {kind: group for kind, group in groups.items() if kind[0] in (None, Role.IMAGE)}
    if not candidates:
        return set()
    marked = {core for kind, group in groups.items() if kind[0] is Role.LABEL for core in group.cores()}
    kinds = set()
    for kind, group in candidates.items():
        is_jpeg = group.parts[0].is_jpeg
        keys = marked if folder is not Role.LABEL or is_jpeg or kind[0] else set()
        if folder is None and is_jpeg:
            others = (other for other in groups.values() if not other.parts[0].is_jpeg)
            own = [stem for other in others for stem in other.stems()]
            keys = keys.union(own, (stem.rpartition("_")[0] for stem in own))
        if folder is not Role.LABEL and (is_jpeg or yolo):
            keys = keys | texts
        if group.matches(keys):
            kinds.add(kind)
    return kinds
