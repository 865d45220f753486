"""The whole process on TIFF tiles, beside a warm pool of tifffile and fastremap.

    python bench/tiffs.py [FOLDER] [--files 8000]

The tiles are 512 x 512, cut from the PNG masks in FOLDER or from generated ones, with 16 rows a strip.
"""

import argparse
import io
import tempfile
from multiprocessing import get_context
from pathlib import Path

import fastremap
import numpy as np
import tifffile
from harness import LABELSCAN, WORKERS, best_seconds, print_table, run_process
from PIL import Image
from png_sets import Dataset, generated_masks, read_folder

import labelscan

SIDE = 512
CODECS = {"LZW": "lzw", "Deflate": "zlib", "PackBits": "packbits", "none": None}


def cut_tiles(masks: Dataset, compression: str | None) -> Dataset:
    contents = []
    for content in masks.contents[:32]:
        mask = np.asarray(Image.open(io.BytesIO(content)))
        for row, column in np.ndindex(mask.shape[0] // SIDE, mask.shape[1] // SIDE):
            tile = mask[row * SIDE :, column * SIDE :][:SIDE, :SIDE]
            tifffile.imwrite(file := io.BytesIO(), tile, compression=compression, rowsperstrip=16)
            contents.append(file.getvalue())
    return Dataset(masks.name, contents, ".tif")


def peer(path: str) -> list[int]:
    return fastremap.unique(tifffile.imread(path, maxworkers=1), return_counts=True)[1].tolist()


def measure(tiles: Dataset, files: int, pool) -> tuple[str, ...]:
    with tempfile.TemporaryDirectory() as scratch:
        paths = tiles.write(Path(scratch), files)
        report = labelscan.scan(scratch)
        assert [file.counts for file in report.files] == pool.map(peer, paths)
        own = min(run_process([*LABELSCAN, scratch, "--classes", "19"]).seconds for _ in range(5))
        theirs = best_seconds(lambda: pool.map(peer, paths, 100))
    return f"{own:.2f}", f"{theirs:.2f}", f"{theirs / own:.1f}x", f"{report.decoders.native:,}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--files", type=int, default=8000)
    arguments = parser.parse_args()
    masks = read_folder(arguments.folder) if arguments.folder else generated_masks()
    with get_context("spawn").Pool(WORKERS) as pool:
        rows = [
            (name, *measure(cut_tiles(masks, codec), arguments.files, pool)) for name, codec in CODECS.items()
        ]
    print_table(["codec", "labelscan, s", "peer, s", "ratio", "answered natively"], rows)


if __name__ == "__main__":
    main()
