"""Writes starting inputs for fuzz_tiff.cpp into the folder named."""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import tifffile

sys.path.insert(0, str(Path(__file__).parents[1]))
from png_writer import blobs

folder = Path(sys.argv[1])
kinds = product(
    [None, "lzw", "zlib", "packbits"], ["u1", ">u2", "i4"], [None, (16, 16)], [[0, 1, 9], np.eye(3)]
)
for number, (compression, dtype, tile, colours) in enumerate(kinds):
    pixels = blobs(colours, 7, 19, number).astype(dtype)
    options = {"bigtiff": number % 5 == 0, "predictor": bool(compression and number % 3), "rowsperstrip": 4}
    tifffile.imwrite(
        folder / str(number), pixels, compression=compression, tile=tile, metadata=None, **options
    )
noise = np.random.default_rng(0).integers(0, 256, (70, 64), np.uint8)  # It fills LZW's table.
tifffile.imwrite(folder / "noise", noise, compression="lzw")
