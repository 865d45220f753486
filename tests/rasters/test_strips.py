"""The native inflater of small TIFF strips, against zlib."""

import zlib

import numpy as np
import pytest
import tifffile
from png_writer import blobs
from support import numpy_counts

import labelscan
from labelscan import _cpu

MASK = blobs([0, 3, 200, 255, 7], 90, 700).astype(np.uint8)


@pytest.mark.parametrize("level", [1, 6, 9])
def test_rows_inflate_to_the_same_bytes(level):
    strips = [zlib.compress(row.tobytes(), level) for row in MASK]
    assert _cpu.inflate_strips(strips, 700).tobytes() == MASK.tobytes()


def test_a_damaged_strip_is_declined_or_unchanged():
    row = MASK[45].tobytes()
    good = zlib.compress(row)
    for bit in range(8 * len(good)):
        flipped = (int.from_bytes(good) ^ 1 << bit).to_bytes(len(good))
        inflated = _cpu.inflate_strips([good, flipped], 700)
        assert inflated is None or inflated.tobytes() == 2 * row
    for stream in (good[:-1], good + b"\0", zlib.compress(row[1:]), zlib.compress(row + b"\0"), b""):
        assert _cpu.inflate_strips([good, stream], 700) is None


@pytest.mark.parametrize(("dtype", "predictor"), [("u1", False), ("u1", True), (">i2", True)])
def test_a_tiff_of_plain_and_noisy_strips(dtype, predictor):
    noise = np.random.default_rng(0).integers(0, 9, (50, 700))
    labels = np.vstack([np.tile(MASK, (9, 1)), noise]).astype(dtype)
    tifffile.imwrite("a.tif", labels, compression="zlib", predictor=predictor, rowsperstrip=1)
    [file] = labelscan.scan("a.tif").files
    assert (file.values, file.counts) == numpy_counts(labels)
