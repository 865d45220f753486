"""Tells from the names of folders which hold labels, and which images."""

from dataclasses import dataclass
from functools import lru_cache

from labelscan.discovery.layouts.names import Role, folder_role, sample
from labelscan.discovery.layouts.vocabulary import PICTURE_SUFFIXES, TEXT_SUFFIXES
from labelscan.model import Folder, words_of

LABEL_ROLES = (Role.LABEL, Role.TASK)


@dataclass
class Placed:
    """A folder, with the files that are still taken for labels."""

    folder: Folder
    names: list[str]
    role: Role | None = None
    mixed: bool = False  # It held images beside their labels.

    def holds(self, suffixes: tuple[str, ...]) -> bool:
        return any(name.lower().endswith(suffixes) for name in sample(self.names))

    @property
    def is_labelled(self) -> bool:
        """Its name or its files' names say that it holds labels."""
        return (self.mixed or self.role in LABEL_ROLES) and self.holds(PICTURE_SUFFIXES + TEXT_SUFFIXES)


def place(folders: list[Folder]) -> list[Placed]:
    placed = [Placed(folder, folder.names) for folder in folders]
    beside_labels: set[str] = set()
    beside_masks: set[str] = set()
    for one in placed:
        if parents := _parents_of_labels(one.folder.below):
            beside_labels.update(parents)
            beside_masks.update(parents if one.holds(PICTURE_SUFFIXES) else ())
    for one in placed:
        one.role = _role(one.folder, beside_labels, beside_masks)
    return placed


def label_folder(folder: Folder) -> str:
    """The folder's path, as far as its last name that speaks of labels."""
    names = folder.below.split("/")[:-1]
    depth = max((n + 1 for n, name in enumerate(names) if folder_role(name) in LABEL_ROLES), default=0)
    return Folder(folder.root, "/".join(names[:depth]), []).prefix.rstrip("/") or "/"


def _parents_of_labels(below: str) -> list[str]:
    names = below.split("/")[:-1]
    return ["/".join(names[:n]) for n, name in enumerate(names) if folder_role(name) in LABEL_ROLES]


def _role(folder: Folder, beside_labels: set[str], beside_masks: set[str]) -> Role | None:
    """A folder inherits its parent's role. Inside labels, only one beside more labels can have another."""
    role = Role.LABEL if _names_labels(folder.root) else None
    names = folder.below.split("/")[:-1]
    for depth, name in enumerate(names):
        own, parent = folder_role(name), "/".join(names[:depth])
        if role is Role.TASK and parent in beside_labels:
            role = None
        # `inst_2/masks` is more likely a site's masks than instances.
        holds_masks = "/".join(names[: depth + 1]) in beside_masks
        if own is Role.DERIVED and parent in beside_masks and not holds_masks:
            return own
        is_images = own is Role.IMAGE and (
            role not in LABEL_ROLES or (parent in beside_labels and folder_role(words_of(name)[0]) is own)
        )
        is_likely_images = own is Role.LIKELY_IMAGE and role is None and parent in beside_labels
        if own in LABEL_ROLES or is_images or is_likely_images:
            role = own
    return role


@lru_cache
def _names_labels(root: str) -> bool:
    """Only the last word counts, as a whole dataset may be called `mask_wearers`."""
    name = root.rstrip("/").rpartition("/")[2]
    return folder_role(name.replace("-", "_").rpartition("_")[2]) is Role.LABEL
