"""Pictures of the worst masks, from a second read of those few files."""

import io
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from labelscan.checks.diagnosis.texture import photographs
from labelscan.common import amount
from labelscan.counting.reread import open_sample
from labelscan.formats.registry import format_of, masks
from labelscan.model import Flags, Kind, Sample, Spec
from labelscan.output.overview import OUT_OF_RANGE, colour_of
from labelscan.output.rows import faulty
from labelscan.results import Evidence, Result

_MOST_THUMBNAILS = 8
_MOST_TRIES = 24
_MOST_PIXELS = 1 << 26  # Of a picture, which is held whole
_MOST_VOXELS = 1 << 28  # Of a volume, which is searched plane by plane
_WIDTH, _HEIGHT = 256, 192
_FEW = 0.005  # Bad labels that cover less of a thumbnail are drawn larger.

Plane = NDArray[Any]


@dataclass(frozen=True)
class Thumbnail:
    path: str
    png: bytes
    caption: str


def make_thumbnails(report: Result) -> list[Thumbnail]:
    evidence = report.evidence
    thumbnails: list[Thumbnail] = []
    for row in _candidates(evidence):
        try:
            thumbnails.append(_thumbnail(evidence, row))
        except Exception:  # The file has gone or changed, or its format has no picture. The report stands.
            continue
        if len(thumbnails) == _MOST_THUMBNAILS:
            break
    return thumbnails


def _candidates(evidence: Evidence) -> list[int]:
    census = evidence.census
    rows = np.flatnonzero(
        faulty(evidence) & masks(census) & ~photographs(census) & census.shapes.where(_is_drawable)
    )
    return list(rows[np.argsort(-evidence.out_of_range[rows], kind="stable")[:_MOST_TRIES]].tolist())


def _is_drawable(shape: tuple[int, ...] | None) -> bool:
    if shape is None or len(shape) < 2:
        return False
    return math.prod(sorted(shape)[-2:]) <= _MOST_PIXELS and math.prod(shape) <= _MOST_VOXELS


def _thumbnail(evidence: Evidence, row: int) -> Thumbnail:
    sample, spec = evidence.census[row], evidence.spec
    unit = sample.header.traits.unit
    caption = f"{amount(int(evidence.out_of_range[row]), unit)} out of range"
    planes = _planes(sample, evidence)
    if (sample.counts.kinds >= Kind.RGB).any():
        pixels, caption = _true_colours(next(iter(planes))), "colours in place of class numbers"
    else:
        greys = (plane[..., 0] if plane.ndim == 3 else plane for plane in planes)
        plane, bad = max(((one, _bad_labels(one, spec)) for one in greys), key=lambda pair: pair[1].sum())
        pixels = _painted(plane, bad, spec)
        caption += ", in red" if bad.any() else ", none in this plane"
    return Thumbnail(sample.path, as_png(pixels), caption)


def _planes(sample: Sample, evidence: Evidence) -> Iterable[Plane]:
    selection = evidence.listing.selection
    source = open_sample(sample, selection)
    planes = format_of(source).reader.planes
    return planes(source, selection) if planes else []


def _step(plane: Plane) -> int:
    return math.ceil(max(len(plane) / _HEIGHT, int(plane.shape[1]) / _WIDTH))


def _bad_labels(plane: Plane, spec: Spec) -> Flags:
    """Shrunk so that a square is bad if any of its labels is."""
    step = _step(plane)
    rows = step * max(1, (1 << 18) // (step * plane.shape[1]))  # Bounds the temporary arrays.
    shrunk = []
    for top in range(0, len(plane), rows):
        band = plane[top : top + rows]
        bad = spec.rejects(band)
        if not bad.any():
            shrunk.append(bad[::step, ::step].copy())
            continue
        for axis in (0, 1):
            bad = np.logical_or.reduceat(bad, np.arange(0, bad.shape[axis], step), axis)
        shrunk.append(bad)
    return np.concatenate(shrunk)


def _painted(plane: Plane, bad: Flags, spec: Spec) -> NDArray[np.uint8]:
    step = _step(plane)
    labels = np.where(bad, 0, plane[::step, ::step]).astype(np.int64)
    stored, positions = np.unique(labels, return_inverse=True)
    loaded = spec.as_loaded(np.zeros(len(stored), np.uint8), stored).tolist()
    palette = np.array([_rgb(colour_of(value, False, spec)) for value in loaded], np.uint8)
    pixels: NDArray[np.uint8] = palette[positions.reshape(labels.shape)]
    if bad.mean() < _FEW and min(bad.shape) > _HEIGHT // 4:
        pixels[_grown(bad, 3)] = 255
        bad = _grown(bad, 2)
    pixels[bad] = _rgb(OUT_OF_RANGE)
    return pixels


def _grown(marks: Flags, reach: int) -> Flags:
    side = 2 * reach + 1
    squares = np.lib.stride_tricks.sliding_window_view(np.pad(marks, reach), (side, side))
    return np.asarray(squares.any(axis=(2, 3)))


def _true_colours(plane: Plane) -> NDArray[np.uint8]:
    step = _step(plane)
    pixels = plane[::step, ::step, [0, 1, 2] if plane.shape[2] > 2 else [0, 0, 0]]
    return np.asarray(pixels >> 8 * (pixels.itemsize - 1), np.uint8)


def _rgb(colour: str) -> list[int]:
    return list(bytes.fromhex(colour[1:]))


def as_png(pixels: NDArray[np.uint8]) -> bytes:
    zoom = max(1, min(_HEIGHT // pixels.shape[0], _WIDTH // pixels.shape[1]))
    png = io.BytesIO()
    Image.fromarray(pixels.repeat(zoom, 0).repeat(zoom, 1)).save(png, "PNG")
    return png.getvalue()
