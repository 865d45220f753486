"""How many files each decoder answered."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import blocks, save_image, save_masks

from labelscan import scan


@pytest.fixture(autouse=True)
def masks(in_scratch_folder):
    """Five PNGs for the native decoders, one of them noise, and two files for the general readers."""
    save_masks([0, 1], 4)
    save_image("masks/noise.png", np.random.default_rng(0).integers(0, 256, (300, 300), np.uint8))
    save_image("masks/other.bmp", blocks([0, 1]))
    Path("masks/cut.png").write_bytes(Path("masks/0.png").read_bytes()[:-20])


def test_files_on_disk():
    decoders = scan("masks").decoders
    assert (decoders.gpu, decoders.native, decoders.general, decoders.cache) == (0, 5, 2, 0)


def test_members_count_as_files_and_skipped_ones_do_not():
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.writestr("README.md", "no labels")
        for path in Path("masks").iterdir():
            archive.write(path)
    assert scan("all.zip").decoders == {"gpu": 0, "native": 5, "general": 2, "cache": 0}


def test_cached_files_are_not_counted_as_decoded():
    assert scan("masks", cache="census.npz").decoders == scan("masks").decoders
    save_image("masks/1.png", blocks([0, 1, 2]))
    # The unreadable file is tried again.
    assert scan("masks", cache="census.npz").decoders == {"gpu": 0, "native": 1, "general": 1, "cache": 5}
