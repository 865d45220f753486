"""The usual ways to count a PNG's values in Python. Each returns the counts, in any order."""

from collections.abc import Callable
from pathlib import Path

import cv2
import fastremap
import imagecodecs
import numpy as np
from PIL import Image

cv2.setNumThreads(1)  # Every contender gets the same number of workers.


def one_number_per_pixel(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 2:
        return pixels
    return (cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA) if pixels.shape[2] == 3 else pixels).view(np.uint32)


def pillow_unique(path: str) -> np.ndarray:
    return np.unique(one_number_per_pixel(np.asarray(Image.open(path))), return_counts=True)[1]


def pillow_histogram(path: str) -> np.ndarray:
    return np.array(Image.open(path).histogram())


def pillow_getcolors(path: str) -> np.ndarray:
    image = Image.open(path)
    colours = image.getcolors(4096) or image.getcolors(image.width * image.height)
    return np.array([count for count, _ in colours])


def imagecodecs_opencv(path: str) -> np.ndarray:
    pixels = imagecodecs.png_decode(Path(path).read_bytes())
    bins = 1 << 8 * pixels.itemsize
    return cv2.calcHist([pixels], [0], None, [bins], [0, bins]).ravel().astype(np.int64)


def imagecodecs_fastremap(path: str) -> np.ndarray:
    pixels = imagecodecs.png_decode(Path(path).read_bytes())
    return fastremap.unique(one_number_per_pixel(pixels), return_counts=True)[1]


PEERS: dict[str, Callable[[str], np.ndarray]] = {
    "Pillow + np.unique": pillow_unique,
    "Image.histogram": pillow_histogram,
    "Image.getcolors": pillow_getcolors,
    "imagecodecs + OpenCV": imagecodecs_opencv,
    "imagecodecs + fastremap": imagecodecs_fastremap,
}


def is_right(name: str, path: str) -> bool:
    """Some peers cannot count colours or 16 bits, or count something else for them."""
    try:
        counts = PEERS[name](path)
    except (ValueError, TypeError, cv2.error):
        return False
    return sorted(counts[counts > 0]) == sorted(pillow_unique(path))


def count_all(name: str, paths: list[str]) -> list[np.ndarray]:
    return [counts[counts > 0] for counts in map(PEERS[name], paths)]
