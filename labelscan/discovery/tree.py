"""The labels under one root with their images, their label sets, and what lacks a partner."""

import re
from collections.abc import Callable
from itertools import compress

import numpy as np

from labelscan.discovery.links import Roster, link
from labelscan.discovery.roles import NAMED, NOT_LABELS, RENDERING, Verdict, Verdicts, having
from labelscan.discovery.series import Series
from labelscan.discovery.sets import label_sets
from labelscan.discovery.words import Said, is_for_figures, may_be_unlabelled, split_in
from labelscan.model import Flags, folder_splits
from labelscan.system import os

_MOST_EXAMPLES = 20
_NEARLY_ALL = 0.75
_UNWANTED = Verdict("other", "content", "photographs")


class Tree:
    def __init__(self, verdicts: Verdicts, kept: Callable[[list[str]], list[str]]) -> None:
        """`kept` filters paths by the selection."""
        labels, pictures = having(verdicts, "labels"), having(verdicts, "images")
        self.verdicts = dict(verdicts)
        if any(one.said is not Said.DERIVED for one in pictures):  # Overlays look like photographs too.
            self.verdicts |= {
                one: RENDERING for one in pictures if one.said is Said.DERIVED and one.paths[1:]
            }
        self.labels = Roster([one for one in labels if one.is_pairable])
        self.images = Roster(having(self.verdicts, "images"))
        self.links = link(self.labels, self.images)
        self._has_picked_labels = NAMED in verdicts.values()  # An image may then well have no label.
        self._has_named_images = any(verdicts[one].basis == "user" for one in pictures)
        self._wanted = self._wanted_series()
        for one in {*self.images.series} - self._wanted:
            self.verdicts[one] = NOT_LABELS if one.suffix == ".dcm" else _UNWANTED
        labels = [one for one in labels if kept(one.paths)]
        # Files that the user has picked are one set, and so are tables and shards.
        is_one_set = labels and (self._has_picked_labels or not all(one.is_pairable for one in labels))
        self.sets = [labels] if is_one_set else label_sets(labels, self.labels, self.links)

    def _wanted_series(self) -> set[Series]:
        """Finds the pictures that are samples' images: those that are linked, named so, or lie like them."""
        linked, outdone = map(self.images.series_at, (self.links.images, self.links.outdone))
        folders = {one.folders for one in linked}
        # Where rgb/a and rgb/b have masks in folders of their names, rgb/c should have some too.
        names = {name for one in self.labels.series for name in one.folders}
        homes = {own[:-1] for own in folders if own[1:] and own[-1] in names and own[-2] not in names}

        def is_wanted(one: Series) -> bool:
            if one.said is Said.DERIVED or any(map(is_for_figures, one.folders[:1])):
                return False
            if one in outdone and not one.starts_with_tag:  # a1.jpg beside 1.jpg is another sample.
                return False
            lies_alike = one.folders in folders or one.folders[:-1] in homes
            if lies_alike or self._has_named_images or not self.labels.paths:
                return True
            return one.said is Said.IMAGES and not _illustrates(one, folders)

        return linked | set(filter(is_wanted, self.images.series))

    def orphans(self, members: list[Series]) -> tuple[list[str], list[str]]:
        """Finds one set's labels without an image, and the images that it should label and does not."""
        labels, images, links = self.labels, self.images, self.links
        own, paired, has_rivals = labels.of(members), labels.marked(links.labels), len(self.sets) > 1
        if not self._wanted or not own.any() or (has_rivals and not (own & paired).any()):
            return [], []
        lone_labels = list(compress(labels.paths, own & ~paired))
        # YOLO takes an image without a label file for one without objects.
        if self._has_picked_labels or all(one.suffix == ".txt" for one in members):
            return lone_labels, []
        covered = images.marked(links.images[own[links.labels]])
        # An image that has the labels of another task is not expected to have these, unless nearly all do.
        shares = (np.bincount(images.owners, covered) / np.bincount(images.owners))[images.owners]
        is_due = (shares >= _NEARLY_ALL) | (~images.marked(links.images) & (members is self.sets[0]))
        if (lone := images.of(self._wanted) & is_due & ~covered).any():
            lone &= ~self._unlabelled() & self._asked_about()
        return lone_labels, list(compress(images.paths, lone))

    def _unlabelled(self) -> Flags:
        """Tells which images need no label: those of a test split that has none, or of a folder called so."""
        roots, folders = [one.root for one in (*self.labels.series, *self.images.series)], self.images.folders
        is_free = folders.where(lambda folder: may_be_unlabelled(folder[len(roots[-1]) :]))
        if "test" not in folder_splits(self.labels.folders.table, roots):
            is_free |= (np.array(folder_splits(folders.table, roots)) == "test")[folders.ids]
        return is_free & ~np.isin(folders.ids, folders.ids[self.links.images])

    def _asked_about(self) -> Flags:
        """Narrows --images to the part that the roots name, as `masks/val` does with `images/val`."""
        parts = {_part(os.path.basename(os.path.abspath(one.root))) for one in self.labels.series}
        inside = self.images.folders.where(lambda folder: parts.intersection(map(_part, folder.split("/"))))
        return inside | (not (self._has_named_images and inside.any()))

    def unpaired(self) -> list[Series]:
        """Gives the pictures that may be the images of labels which found none."""
        hopeful = [one for one in self.images.series if one.said is not Said.DERIVED]
        are_enough = 0 < len(self.labels.paths) <= 2 * sum(len(one.paths) for one in hopeful)
        return hopeful if are_enough and not self._wanted else []


def _part(name: str) -> str:
    return split_in(name) or name.lower()


def _illustrates(images: Series, linked_folders: set[tuple[str, ...]]) -> bool:
    """Tells whether a few pictures lie apart from the samples' images, as a project's examples do."""
    if not linked_folders or len(images.paths) > _MOST_EXAMPLES:
        return False
    is_parallel = any(
        len(own) == len(images.folders) or own[:1] == images.folders[:1] for own in linked_folders
    )
    return not is_parallel or not any(re.search(r"\d[^/]*\Z", path) for path in images.paths)
