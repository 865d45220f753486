"""Whatever a tree holds and however it is named, each file is accounted for, and no label counts twice."""

import os
import random
from itertools import chain
from pathlib import Path

import pytest
from position_support import photograph, scene
from support import FULL_TESTS, prepared, save_image

from labelscan import UsageError
from labelscan.counting.laying_out import lay_out
from labelscan.model import Selection

FOLDERS = ["images", "masks", "labels", "train", "val", "a", "case1", "case2", "docs", "results", "color"]
PICTURES = ["{}.png", "{}_mask.png", "{}.jpg", "logo.png", "ü{}_GT.PNG"]
OTHERS = ["a{}.txt", "{}.json", "x{}.csv", "train.txt", ".hidden", "README", "{}.xml", "{}.nii.gz"]


def build(chance):
    """Makes a tree under `d`, and returns the folders that it put files in."""
    folders = ["/".join(["d", *chance.choices(FOLDERS, k=chance.randint(0, 3))]) for _ in range(4)]
    for folder in folders:
        for name in (chance.choice(PICTURES), chance.choice(PICTURES + OTHERS)):
            pixels = chance.choice([scene(0, 3), photograph(scene(0), 0)])
            text = chance.choice(["0 .5 .5 .1 .1\n", "1\n2\n", ""])
            for path in (f"{folder}/{name.format(number)}" for number in range(chance.randint(1, 4))):
                if name in PICTURES:
                    save_image(path, pixels)
                else:
                    prepared(path).write_text(text)
    return folders


@pytest.mark.parametrize("has_link", [False, True])
@pytest.mark.parametrize("seed", range(200 if FULL_TESTS else 40))
def test_every_file_is_accounted_for(seed, has_link):
    folders = build(chance := random.Random(seed))
    files = {os.path.realpath(path) for path in Path("d").rglob("*") if path.is_file()}
    if has_link:
        os.symlink(os.path.abspath(folders[0]), f"{folders[1]}/link")
    roots, images = ["d", *folders[: chance.randint(0, 3)]], folders[3:] * chance.randint(0, 1)
    try:
        layout = lay_out(roots, Selection(), images)
    except UsageError as error:
        assert str(error).startswith(("no label files", "--images", "the labels seem to be"))
        return
    assert len({*map(os.path.realpath, layout.files)}) == len(layout.files)
    listed = chain(layout.files, layout.images, layout.strays, *layout.skipped.values())
    assert files <= {*map(os.path.realpath, listed)}
