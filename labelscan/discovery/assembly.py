"""Joins the trees of all the roots into one layout, with only the files that were selected."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from labelscan.common import first_few
from labelscan.discovery.leftovers import Leftovers
from labelscan.discovery.samples import Samples
from labelscan.discovery.series import Series
from labelscan.discovery.sets import names_of
from labelscan.model import Layout, Placement, places_in


def assemble(empty: Layout, trees: list[Samples], leftovers: Leftovers) -> Layout:
    """Unless one root has several label sets, the labels of all the roots are one set."""
    kept, are_several = leftovers.kept, any(len(tree.sets) > 1 for tree in trees)
    set_of: dict[Series, str] = {}
    lone_labels, lone_images = list[str](), defaultdict[str, list[str]](list)
    for tree in trees:
        for name, own in zip(names_of(tree.sets) if are_several else empty.roots, tree.sets, strict=False):
            set_of |= dict.fromkeys(own, name)
            labels, images = map(kept, tree.orphans(own))
            lone_labels += labels
            lone_images[name] += images
    series, by_role = list[Placement](), defaultdict[str, list[str]](list)
    for one, (role, basis, reason) in (item for tree in trees for item in tree.verdicts.items()):
        if paths := kept(one.paths):
            series.append(Placement(one.pattern, len(paths), role, set_of.get(one), basis, reason))
            by_role[role] += paths
            leftovers.skip(reason, paths if role != "labels" and basis != "user" else [])
    files = sorted(dict.fromkeys(by_role["labels"]))
    images = sorted(dict.fromkeys(by_role["images"]))
    layout = leftovers.added_to(replace(empty, series=series, files=files, images=images))
    sets = list(dict.fromkeys(set_of.values())) or empty.roots[:1]
    numbers = np.zeros(len(files) * are_several, np.int32)
    if are_several:
        number_of = {path: sets.index(name) for one, name in set_of.items() for path in one.paths}
        numbers[:] = list(map(number_of.__getitem__, files))
    if any(one.role != "labels" and one.basis != "user" for one in series):
        homes = sorted({one.pattern.partition("*")[0].rpartition("/")[0] or "." for one in series if one.set})
        layout = layout.noting(
            *[f"Picked the labels in {first_few(homes, 2)}; `labelscan layout` says why"][: len(homes)]
        )
    labels = [tree.labels.paths[row] for tree in trees for row in tree.links.labels.tolist()]
    linked = (tree.images.paths[row] for tree in trees for row in tree.links.images.tolist())
    pairs = np.stack(
        [places_in(labels, files), places_in([leftovers.first_paths.get(one, one) for one in linked], images)]
    )
    pairs = np.unique(pairs[:, (pairs >= 0).all(0)], axis=1)
    return replace(
        layout,
        sets=sets,
        set_numbers=numbers,
        linked_files=pairs[0],
        linked_images=pairs[1],
        lone_labels=sorted(lone_labels),
        lone_images={name: sorted(own) for name, own in lone_images.items() if own},
        unpaired=[one.pattern for tree in trees for one in tree.unpaired() if kept(one.paths)],
    )
