"""The faults of a COCO file. Its sections come in any order, so references are checked at the end."""

from array import array
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan import _cpu
from labelscan.formats.annotations.faults import ROUNDING, AnnotationFaults, Weight, are_numbers
from labelscan.formats.io.lines import encoded
from labelscan.formats.tables.row_locations import MOST_PLACES

_ABSENT = -(2**63)
_NO_BOX, _BROKEN_BOX = (np.nan, 0, np.nan, np.nan), (np.nan,) * 4  # No comparison holds for either.
_NO_SIZE = (np.nan,) * 2


class CocoChecks:
    """It keeps 40 bytes for each annotation."""

    def __init__(self) -> None:
        self.faults = AnnotationFaults()
        self._image_ids, self._image_sizes = array("q"), array("f")
        self._ids, self._images, self._extents = array("q"), array("q"), array("f")

    def add_image(self, image: Any) -> None:
        fields = image if isinstance(image, dict) else {}
        place = f"image {len(self._image_ids)}"
        self._image_sizes.extend(
            self.faults.check_size(place, fields.get("width"), fields.get("height")) or _NO_SIZE
        )
        self._image_ids.append(_key(fields.get("id")))

    def add_annotation(self, place: int, annotation: dict[str, Any]) -> None:
        self._ids.append(_key(annotation.get("id")))
        self._images.append(_key(annotation.get("image_id")))
        box, outline, size = annotation.get("bbox"), annotation.get("segmentation"), _NO_SIZE
        if box and not (are_numbers(box) and len(box) in (4, 5)):  # Some tools add an angle.
            self._note(place, "has a bbox that is not four numbers")
            box = _BROKEN_BOX
        if (points := annotation.get("keypoints")) and not (are_numbers(points) and len(points) % 3 == 0):
            self._note(place, "has keypoints that are not three numbers each")
        if outline and isinstance(outline, list):
            self._check_polygons(place, outline)
        elif isinstance(outline, dict):
            size = self._check_runs(place, outline)
        self._extents.fromlist([*(box[:4] if box else _NO_BOX), *size])

    def _check_polygons(self, place: int, polygons: list[Any]) -> None:
        for polygon in polygons:
            if not are_numbers(polygon):
                return self._note(place, "has a segmentation that is no list of polygons")
            if not polygon:
                return self._note(place, "has an empty polygon", "odd")
            if len(polygon) < 6 or len(polygon) % 2:
                return self._note(place, f"has a polygon of {len(polygon)} coordinates")
        return None

    def _check_runs(self, place: int, runs: dict[str, Any]) -> tuple[float, float]:
        """Returns their width and height."""
        size, counts = runs.get("size", 0), runs.get("counts", 0)
        if isinstance(counts, str):
            total = _cpu.sum_coco_runs(encoded(counts))
        else:
            total = sum(counts) if are_numbers(counts) and min(counts, default=0) >= 0 else -1
        if total < 0 or not (are_numbers(size) and len(size) == 2):
            self._note(place, "has runs that cannot be decoded")
            return _NO_SIZE
        if total != size[0] * size[1]:
            self._note(place, f"has runs of {total:,} pixels for a mask of {size[0]} x {size[1]}")
        return size[1], size[0]

    def finish(self) -> None:
        image_ids, images = np.asarray(self._image_ids), np.asarray(self._images)
        self._note_repeats("image", image_ids)
        self._note_repeats("annotation", np.asarray(self._ids))
        left, top, width, height, *of_runs = np.asarray(self._extents).reshape(-1, 6).T
        absent = {"id": np.asarray(self._ids) == _ABSENT, "image_id": images == _ABSENT}
        for field, rows in (absent | {"bbox": np.isnan(left) & ~np.isnan(top)}).items():
            if not rows.all():  # Results and panoptic files do without some.
                self._note_all(rows, f"lacks the {field} that the others have")
        empty = (width <= 0) | (height <= 0)
        self._note_all(empty, "has a box without area")
        if not len(image_ids):  # A list of results has no images.
            return
        order = np.argsort(image_ids)
        at = order[np.searchsorted(image_ids, images, sorter=order).clip(max=len(order) - 1)]
        found = image_ids[at] == images
        self._note_all(~found & (images != _ABSENT), "belongs to an image that is not listed")
        sizes = np.asarray(self._image_sizes).reshape(-1, 2).T[:, at]
        sizes[:, ~found] = np.nan
        outside, past, misfit = (np.zeros(len(at), bool) for _ in range(3))
        for start, length, side, runs_side in zip((left, top), (width, height), sizes, of_runs, strict=True):
            outside |= (start >= side) | (start + length <= 0)
            past |= (start < -ROUNDING) | (start + length > side + ROUNDING)
            misfit |= abs(runs_side - side) > 0
        self._note_all(misfit, "has runs of another size than its image")
        self._note_all(outside & ~empty, "lies outside the image")
        self._note_all(past & ~outside & ~empty, "reaches past the image", "odd")

    def _note(self, place: int, text: str, weight: Weight = "bad", count: int = 1) -> None:
        self.faults.note(weight, f"annotation {place} {text}", count)

    def _note_all(self, wrong: NDArray[np.bool_], text: str, weight: Weight = "bad") -> None:
        if wrong.any():
            self._note(int(wrong.argmax()), text, weight, int(wrong.sum()))

    def _note_repeats(self, noun: str, ids: NDArray[np.int64]) -> None:
        ordered = np.sort(ids)
        repeated = ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != _ABSENT)]
        for at, key in enumerate(some := np.unique(repeated)[:MOST_PLACES].tolist()):
            first, second = np.flatnonzero(ids == key)[:2]
            shown = f" {key}" * (abs(key) < 2**53)  # Any other is the hash of a text.
            text = f"{noun} {second} repeats the id{shown} of {noun} {first}"
            self.faults.note("bad", text, 1 if at else len(repeated) - len(some) + 1)


def _key(stored: Any) -> int:
    """Loaders look ids up in a dict, where 1 is not "1"."""
    if type(stored) is int and _ABSENT < stored < 2**63:
        return stored
    return _ABSENT if stored is None else hash(stored if isinstance(stored, float) else repr(stored))
