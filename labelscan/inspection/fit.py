"""How well a mask's edges lie on those of its image: as it is, and at its best shifted or flipped."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan.model import FIT_SIDE

UNKNOWN_FIT: tuple[int, ...] = (0, 0, 0, 0, 0)
FLIPS: tuple[tuple[int, ...], ...] = ((), (-1,), (-2,), (-1, -2))  # The axes that each reverses
_REACH = 24  # The largest shift that is looked for, at that size
_NOISE, _TEXTURE = 1, 6  # Widths of the blurs that remove each


def edge_spectra(picture: NDArray[Any]) -> NDArray[Any]:
    """Of the gradients across and down, less their local mean, so that texture does not count as an edge."""
    from PIL import Image

    bands = np.atleast_3d(picture)
    bands = np.moveaxis(bands[..., :3] if bands.shape[2] == 4 else bands, 2, 0)
    kind = np.uint8 if picture.dtype == np.uint8 else np.float32
    images = (Image.fromarray(np.nan_to_num(band.astype(kind), posinf=0, neginf=0)) for band in bands)
    small = np.array([one.resize((FIT_SIDE, FIT_SIDE), Image.Resampling.BOX) for one in images], np.float32)
    smooth = np.fft.irfft2(np.fft.rfft2(small) * _blur(_NOISE))
    gradients = np.stack([(np.gradient(smooth, axis=axis) ** 2).sum(0) ** 0.25 for axis in (2, 1)])
    # The blur wraps round, which makes the borders look like edges.
    inner = np.pad(gradients[:, 3:-3, 3:-3], ((0, 0), (3, 3), (3, 3)), "edge")
    return np.asarray(np.fft.rfft2(inner) * (1 - _blur(_TEXTURE)))


def fit_of(spectra: NDArray[Any], edge_maps: NDArray[np.float32]) -> tuple[int, ...]:
    """In hundredths of a standard deviation over all shifts, followed by the best flip and shift."""
    edges = edge_maps.reshape(2, FIT_SIDE, FIT_SIDE)
    flipped = np.fft.rfft2(np.stack([np.flip(edges, axes) for axes in FLIPS]))
    scores = np.fft.irfft2((spectra * np.conj(flipped)).sum(1))
    scores = 100 * (scores - scores.mean((1, 2), keepdims=True)) / (scores.std((1, 2), keepdims=True) + 1e-9)
    steps = np.arange(-_REACH, _REACH + 1)
    near = scores[:, steps][:, :, steps]
    centre = (slice(_REACH - 1, _REACH + 2),) * 2
    candidates = np.full_like(near, -np.inf)
    candidates[0], candidates[1:, *centre] = near[0], near[1:, *centre]
    flip, down, right = np.unravel_index(candidates.argmax(), candidates.shape)
    return (
        int(near[0][centre].max()),
        int(candidates.max()),
        int(flip),
        int(down - _REACH),
        int(right - _REACH),
    )


@cache
def _blur(width: float) -> NDArray[np.float32]:
    squares = np.fft.fftfreq(FIT_SIDE)[:, None] ** 2 + np.fft.rfftfreq(FIT_SIDE) ** 2
    return np.asarray(np.exp(-2 * (np.pi * width) ** 2 * squares), np.float32)
