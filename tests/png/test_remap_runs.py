"""The native rewrite of a PNG, against zlib and NumPy."""

import io
import zlib

import numpy as np
import pytest
from PIL import Image

from labelscan import _cpu


def remapped(labels, table):
    Image.fromarray(labels).save(file := io.BytesIO(), "png")
    rows = np.frombuffer(zlib.decompress(_cpu.remap_png(file.getvalue(), table)), np.uint8)
    rows = rows.reshape(len(labels), -1)
    assert (rows[:, 0] == 2).all()  # The Up filter
    return np.cumsum(rows[:, 1:], axis=0, dtype=np.uint8)


@pytest.mark.parametrize("seed", range(200))
def test_every_pixel_goes_through_the_table(seed):
    random = np.random.default_rng(seed)
    height, width = random.integers(1, [12, 12] if seed % 4 == 0 else [40, 900])
    lengths = random.geometric(random.choice([0.9, 0.1, 0.002]), 2000)
    values = random.integers(0, random.choice([1, 3, 256]), len(lengths), np.uint8)
    labels = np.resize(np.repeat(values, lengths), (height if lengths.mean() > 5 else 2, width))
    table = random.integers(0, 256, 256, np.uint8)
    assert np.array_equal(remapped(labels, table), table[labels])


def test_very_uneven_symbols_still_get_codes_of_15_bits():
    often = [1, 2]
    while len(often) < 19:
        often.append(often[-1] + often[-2] + 1)
    values = np.random.default_rng(0).permutation(np.repeat(np.arange(1, 20, dtype=np.uint8), often))
    labels = np.zeros((len(values), 100), np.uint8)
    labels[:, 50] = np.cumsum(values, dtype=np.uint8)
    assert np.array_equal(remapped(labels, np.arange(256, dtype=np.uint8)), labels)
