"""The usual ways to count a PNG's values in Python. Each returns the counts, in any order."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import fastremap
import imagecodecs
import numpy as np
from PIL import Image

try:
    from vernier.semantic import Evaluator
except ImportError as error:  # It needs pyarrow, which is too large to carry to a GPU host.
    print(f"The peer vernier is left out: {error}")
    Evaluator = None

try:
    import cv2

    cv2.setNumThreads(1)  # Every contender gets the same number of workers.
except ImportError:  # It is too large for the pack of bench/gpu_host.py.
    cv2 = None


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


def vernier_against_itself(paths: list[str]) -> list[np.ndarray]:
    """The diagonal of a confusion matrix holds the counts, though of all the files together."""
    files = dict(enumerate(paths))
    summary = Evaluator().evaluate_from_pngs(files, files, n_classes=256, num_threads=1)
    return [np.diagonal(summary.confusion_matrix.counts())]


@dataclass(frozen=True)
class Peer:
    count: Callable[[list[str]], Iterable[np.ndarray]]
    reads_per_path: int = 1  # Each read is credited as one file.


def file_by_file(count: Callable[[str], np.ndarray]) -> Peer:
    return Peer(lambda paths: map(count, paths))


PEERS = {
    "Pillow + np.unique": file_by_file(pillow_unique),
    "Image.histogram": file_by_file(pillow_histogram),
    "Image.getcolors": file_by_file(pillow_getcolors),
    "imagecodecs + OpenCV": file_by_file(imagecodecs_opencv),
    "imagecodecs + fastremap": file_by_file(imagecodecs_fastremap),
}
if Evaluator:
    PEERS["vernier"] = Peer(vernier_against_itself, reads_per_path=2)


def is_right(name: str, path: str) -> bool:
    """Some peers cannot count colours or 16 bits, or count something else for them."""
    try:
        [counts] = PEERS[name].count([path])
    except Exception:  # Each library refuses in its own way.
        return False
    return sorted(counts[counts > 0]) == sorted(pillow_unique(path))


def count_all(name: str, paths: list[str]) -> list[np.ndarray]:
    return [counts[counts > 0] for counts in PEERS[name].count(paths)]
