"""The known-answer test, which a GPU must pass before it gets a user's files."""

import io
from collections.abc import Callable
from functools import cache

import numpy as np
from PIL import Image

from labelscan import _cpu
from labelscan.counting import gpu
from labelscan.counting.gpu import Decoder


def open_proven_lanes(device: int, abandoned: Callable[[], bool] = lambda: False) -> list[Decoder]:
    """Raises GpuError if the GPU cannot start, or declines or miscounts a built-in image."""
    lanes = gpu.open_lanes(device, abandoned)
    if not lanes:
        return []
    for kind, png in built_in_images().items():
        found, expected = lanes[0]([png]), _cpu.count_pngs([png])
        if not len(found["answered"]):
            raise gpu.GpuError(f"it declined the built-in {kind} image")
        if not all(np.array_equal(found[part], expected[part]) for part in ("values", "counts", "runs")):
            raise gpu.GpuError(f"it miscounted the built-in {kind} image")
    return lanes


@cache
def built_in_images() -> dict[str, bytes]:
    """A PNG for each kernel: pixels of 1, 2, 3 and 4 bytes. Slanted bands make Pillow mix its filters."""
    rows, columns = np.mgrid[:96, :160]
    labels = ((columns + rows * rows // 60) // 45 + rows // 40 * 5).astype(np.uint8)
    colours = np.stack([labels * 17, labels * 5, 255 - labels, 255 - labels % 2], axis=-1)
    images = {}
    for kind, pixels in {
        "8-bit": labels,
        "16-bit": labels * np.uint16(1001),
        "RGB": colours[..., :3],
        "RGBA": colours,
    }.items():
        Image.fromarray(pixels).save(file := io.BytesIO(), "png")
        images[kind] = file.getvalue()
    return images
