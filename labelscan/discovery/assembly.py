"""Joins the trees of all the roots into one layout, with only the files that were selected."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from labelscan.common import first_few
from labelscan.discovery.leftovers import Leftovers
from labelscan.discovery.series import Series
from labelscan.discovery.sets import names_of
from labelscan.discovery.tree import Tree
from labelscan.model import Layout, Placement, places_in


def assemble(empty: Layout, trees: list[Tree], leftovers: Leftovers) -> Layout:
    """Fills a layout. Unless one root has several label sets, the labels of all the roots are one set."""
    are_several, set_of = any(len(tree.sets) > 1 for tree in trees), dict[Series, str]()
    for tree in trees:
        for name, members in zip(names_of(tree.sets), tree.sets, strict=True):
            set_of |= dict.fromkeys(members, name if are_several else empty.roots[0])
    series, by_role = list[Placement](), defaultdict[str, list[str]](list)
    for one, (role, basis, reason) in (item for tree in trees for item in tree.verdicts.items()):
        if paths := leftovers.kept(one.paths):
            series.append(Placement(one.pattern, len(paths), role, set_of.get(one), basis, reason))
            by_role[role] += paths
            if role != "labels" and basis != "user":
                leftovers.skip(reason, paths)
    # Roots that overlap give some paths twice.
    files, images = (
        sorted({*own} if empty.roots[1:] or empty.image_roots[1:] else own)
        for own in (by_role["labels"], by_role["images"])
    )
    sets = list(dict.fromkeys(set_of.values())) or empty.roots[:1]
    layout = leftovers.added_to(replace(empty, series=series, files=files, images=images, sets=sets))
    if are_several:
        numbers = {path: sets.index(name) for one, name in set_of.items() for path in one.paths}
        layout = replace(layout, set_numbers=np.array([numbers[path] for path in files], np.int32))
    homes = sorted({one.pattern.partition("*")[0].rpartition("/")[0] or "." for one in series if one.set})
    if homes and any(not one.set and one.basis != "user" for one in series):
        layout = layout.noting(f"Picked the labels in {first_few(homes, 2)}; `labelscan layout` says why")
    return _with_pairs(layout, trees, set_of, leftovers)


def _with_pairs(layout: Layout, trees: list[Tree], set_of: dict[Series, str], leftovers: Leftovers) -> Layout:
    labels, images, lone_labels = list[str](), list[str](), list[str]()
    lone_images = defaultdict[str, list[str]](list)
    for tree in trees:
        labels += map(tree.labels.paths.__getitem__, tree.links.labels)
        linked = map(tree.images.paths.__getitem__, tree.links.images)
        images += (leftovers.first_paths.get(one, one) if one in leftovers.dropped else one for one in linked)
        for members in tree.sets:
            without_image, without_label = map(leftovers.kept, tree.orphans(members))
            lone_labels += without_image
            lone_images[set_of[members[0]]] += without_label
    rows, found = places_in(labels, layout.files), places_in(images, layout.images)
    pairs = (rows.astype(np.int64) * len(layout.images) + found)[(rows >= 0) & (found >= 0)]
    rows, found = (side.astype(np.int32) for side in np.divmod(np.unique(pairs), len(layout.images)))
    return replace(
        layout,
        linked_files=rows,
        linked_images=found,
        lone_labels=sorted(lone_labels),
        lone_images={name: sorted(own) for name, own in lone_images.items() if own},
        unpaired=[one.pattern for tree in trees for one in tree.unpaired() if leftovers.kept(one.paths)],
    )
