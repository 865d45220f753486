from typing import Any

import numpy as np
from numpy.typing import NDArray

CUDA_ABSENCE: str
SIMD: str

def list_folder(path: str) -> tuple[list[str], list[str], list[str], dict[str, int]]:
    """Sorted files, folders and linked folders, and the errno of each link that leads nowhere."""

def stretch_starts(paths: list[str]) -> NDArray[np.int64]:
    """Cuts the list into stretches whose paths are the same up to their last "/" or ":"."""

def read_stamps(paths: list[str]) -> NDArray[np.int64]:
    """Size, mtime and ctime (ns) of each path. The size is -1 where stat fails, and -2 for a folder."""

def gather(
    sources: list[NDArray[Any]], starts: NDArray[Any], sizes: NDArray[Any], target: NDArray[Any]
) -> None:
    """Copies stretches to `target` in turn. `starts` count along the sources laid end to end."""

def decode_segments(compression: int, segments: list[bytes], size: int) -> NDArray[np.uint8] | None:
    """TIFF strips or tiles of `size` bytes each, decompressed and joined. None if any is damaged or odd."""

def unfilter(filtered: bytes, above: NDArray[np.uint8], pixel_bytes: int) -> NDArray[np.uint8]: ...
def remap_png(content: bytes, table: NDArray[np.uint8]) -> bytes | None:
    """The image data of a PNG of one byte a pixel, through the table. None if it is declined."""

class Tally:
    def add(self, array: NDArray[Any], channels: int = 1, bfloat: bool = False) -> None: ...
    def add_repeated(self, pixel: NDArray[Any], count: int) -> None: ...
    def merge(self, other: Tally) -> None: ...
    def counts(
        self,
    ) -> tuple[
        NDArray[np.uint8],
        NDArray[np.int64],
        NDArray[np.int64],
        tuple[int, int, tuple[int, int], tuple[int, int]],
        int,
    ]: ...

def survey(array: NDArray[Any], code: str, ignored: NDArray[np.uint64]) -> tuple[int, int, int, int]:
    """How many are not ignored, how many of those are not whole, and the bits of the lowest and highest."""

def remap(
    array: NDArray[Any], code: str, sources: NDArray[np.uint64], targets: NDArray[np.uint64]
) -> NDArray[Any]: ...
def read_dlpack(capsule: object) -> tuple[int, tuple[int, int, int], list[int], list[int] | None]:
    """The address, the type's code, bits and lanes, the shape, and the strides in elements."""

def count_pngs(items: list[Any]) -> dict[str, Any]:
    """The run decoder on paths or contents; formats/batches.py reads its columns."""

def count_dense_pngs(items: list[Any]) -> dict[str, Any]:
    """The same with the dense decoder."""

def count_tiffs(items: list[Any]) -> dict[str, Any]:
    """The same for ordinary TIFFs."""

def read_small_files(paths: list[str], limit: int) -> list[bytes | None]:
    """None for a file that is larger, not regular, or cannot be read."""
