"""Reads masks and images again for their positions, and keeps the measures as columns of their census."""

import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from labelscan.counting.cluster import in_batches, map_batches
from labelscan.counting.schedule import ComputeOptions, Progress
from labelscan.discovery.pairing.pairs import image_of_each
from labelscan.formats.registry import STORAGE, masks, of_family
from labelscan.inspection.candidates import across_splits, digests_of, mask_candidates
from labelscan.inspection.measures import ImageJob, MaskJob, measure_images, measure_masks
from labelscan.inspection.ties import fingerprint_of_table, with_equal_counts
from labelscan.model import DETAIL, FAILED, IMAGE_KEY, SIZE, Census, Column, Flags, Integers, Listing, Spec
from labelscan.results import Evidence

_MASKS_PER_BATCH, _IMAGES_PER_BATCH, _DIGESTS_PER_BATCH = 256, 16, 1024
_PROBED_BYTES = 1 << 12


@dataclass(frozen=True)
class Inspection:
    listing: Listing
    deep: bool  # Otherwise only the files that may be in two splits are read.
    compute: ComputeOptions
    cluster: Any = None
    progress: Progress | None = None
    folder: str = ""  # From which the paths lead, if that is not the working folder

    def run(self, labels: Census, images: Census | None) -> tuple[Census, Census]:
        """`images` are those that a shard or a cache holds. What is measured already is not read again."""
        labels = self._with_masks(labels)
        if (is_image := labels.traits.where(lambda traits: traits.unit == "image")).any():
            images = labels.take(np.flatnonzero(is_image & (labels.sizes > 0)))
        elif images is None or not (len(images) or self.deep):
            images = Census.build(self.listing.images)
        wanted = images.fingerprints == 0
        digests = np.zeros(len(images), np.int64) if self.deep else self._copies_across_splits(images)
        return self._with_images(
            labels, images, np.flatnonzero(wanted & (self.deep | (digests != 0))), digests
        )

    def with_ties_fingerprinted(self, labels: Census) -> Census:
        """Sidecars are left out: most have equal counts, and a swap shows in those that do not."""
        tied = with_equal_counts(labels) & (labels.fingerprints == 0) & ~of_family(labels, "sidecar")
        if len(rows := np.flatnonzero(tied & ~masks(labels))):
            work, fingerprints = (
                partial(fingerprint_of_table, self.listing.selection),
                labels.fingerprints.copy(),
            )
            jobs = [(labels[row], 1) for row in rows.tolist()]
            fingerprints[rows] = map_batches(None, work, jobs, self.compute, self.progress)
            labels = replace(labels, fingerprints=fingerprints)
        if self.deep:
            return labels
        # The other measures would take three times the memory of the fingerprints.
        return replace(self._with_measured_masks(labels, tied & masks(labels)), edges=labels.edges)

    def _reached(self, paths: Sequence[str]) -> list[str]:
        """A worker's working folder is not ours."""
        folder = self.folder or (os.getcwd() if self.cluster else "")
        return [os.path.join(folder, path) for path in paths] if folder else list(paths)

    def _map(self, work: Callable[[Any], Any], jobs: list[tuple[Any, int]]) -> list[Any]:
        return map_batches(self.cluster, work, jobs, self.compute, self.progress)

    def _with_masks(self, labels: Census) -> Census:
        wanted = (
            masks(labels) & (labels.sizes > 0) & (labels.edges[:, DETAIL] < 0) & ~labels.others.where(bool)
        )
        if not self.deep and wanted.any():
            wanted &= mask_candidates(labels, Evidence(labels, Spec(), self.listing).splits)
        return self._with_measured_masks(labels, wanted)

    def _with_measured_masks(self, labels: Census, wanted: Flags) -> Census:
        if not wanted.any():
            return labels
        plain, inside = np.flatnonzero(wanted & ~labels.members), defaultdict(list)
        for row in np.flatnonzero(wanted & labels.members).tolist():
            inside[labels[row].container or ""].append(row)
        parts = [(None, rows) for rows in in_batches(plain.tolist(), _MASKS_PER_BATCH, self.compute)]
        parts += [(self._reached([container])[0], rows) for container, rows in inside.items()]  # type: ignore[misc]
        selection = self.listing.selection
        jobs = [
            (MaskJob(self._reached([labels.paths[row] for row in rows]), container, selection), len(rows))
            for container, rows in parts
        ]
        order = np.concatenate([rows for _, rows in parts])
        return _with_measures(labels, order, np.concatenate(self._map(measure_masks, jobs)))

    def _copies_across_splits(self, images: Census) -> Integers:
        """A digest for each image that is in two splits, byte for byte, and 0 for the others."""
        digests = np.zeros(len(images), np.int64)
        splits = Evidence(images, Spec(), self.listing, images=images).image_splits
        if len({*splits.table} - {None}) < 2:
            return digests
        keys = STORAGE.stamps(self._reached(images.paths))[:, SIZE]
        rows = np.flatnonzero(across_splits(keys, splits) & (keys > 0))
        for most_bytes in (_PROBED_BYTES, None):  # Among many images, most sizes occur twice by chance.
            batches = in_batches(self._reached(images.paths_at(rows)), _DIGESTS_PER_BATCH, self.compute)
            found = self._map(partial(digests_of, most_bytes), [(batch, len(batch)) for batch in batches])
            keys = np.concatenate([digests[:0], *found])
            alike = across_splits(keys, splits.take(rows)) & (keys != 0)
            rows, keys = rows[alike], keys[alike]
        digests[rows] = keys
        return digests

    def _with_images(
        self, labels: Census, images: Census, rows: Integers, digests: Integers
    ) -> tuple[Census, Census]:
        unfitted, keys = self._unfitted(labels) if self.deep and self.listing.images else ({}, {})
        own = images.paths_at(rows)
        paths = own + sorted(unfitted.keys() - {*own})
        if not paths:
            return labels, images
        jobs = [
            ImageJob(
                reached,
                self._reached([labels.paths[row] for row in unfitted.get(path, ())]),
                self.listing.selection,
            )
            for path, reached in zip(paths, self._reached(paths), strict=True)
        ]
        batches = in_batches(jobs, _IMAGES_PER_BATCH, self.compute)
        found = [
            one
            for some in self._map(measure_images, [(batch, len(batch)) for batch in batches])
            for one in some
        ]
        if unfitted:
            fits = np.array(labels.fits)
            for path, image in zip(paths, found, strict=True):
                for row, fit in zip(unfitted.get(path, ()), image.fits, strict=True):
                    fits[row] = (keys[path], *fit)
            labels = replace(labels, fits=fits)
        if own:
            measures = np.array([image.measures for image in found[: len(own)]], np.int64)
            undecoded = (measures[:, 0] == 0) & (digests[rows] != 0)  # Its bytes then speak for it.
            measures[undecoded, 0], measures[undecoded, 1] = digests[rows][undecoded], np.iinfo(np.int32).max
            errors = images.errors.tolist()
            for row, image in zip(rows.tolist(), found, strict=False):
                errors[row] = image.error if self.deep else errors[row]
            images = replace(_with_measures(images, rows, measures), errors=Column.of(errors))
        return labels, images

    def _unfitted(self, labels: Census) -> tuple[dict[str, list[int]], dict[str, int]]:
        """By image, the masks whose fit to it is not known, and a key to its present state."""
        image_of = image_of_each(self.listing)
        flat = of_family(labels, "picture", "array") & labels.shapes.where(
            lambda shape: shape and len(shape) == 2
        )
        paired = {
            row: image_of[labels.paths[row]]
            for row in np.flatnonzero(flat).tolist()
            if labels.paths[row] in image_of
        }
        paths = sorted({*paired.values()})
        stamps = STORAGE.stamps(self._reached(paths))
        keys = {
            path: zlib.crc32(os.fsencode(os.path.basename(path)) + stamp.tobytes()) >> 1 | 1
            for path, stamp in zip(paths, stamps, strict=True)
        }
        unfitted = defaultdict(list)
        for row, path in paired.items():
            if labels.fits[row, IMAGE_KEY] != keys[path]:
                unfitted[path].append(row)
        return unfitted, keys


def _with_measures(census: Census, rows: Integers, measures: Integers) -> Census:
    fingerprints, edges = np.array(census.fingerprints), np.array(census.edges)
    fingerprints[rows], edges[rows] = measures[:, 0], measures[:, 1:].clip(max=np.iinfo(np.int32).max)
    edges[rows[measures[:, 0] == 0], DETAIL] = FAILED
    return replace(census, fingerprints=fingerprints, edges=edges)
