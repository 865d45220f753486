"""Maps of colours on palettes and volumes, and values that a map does not list."""

import nibabel
import nrrd
import numpy as np
import pytest
from fix_support import pixels, values
from PIL import Image
from support import blocks, codes, prepared, save_image, save_masks

import labelscan
from labelscan import UsageError

COLOURS = np.uint8([[0, 0, 0], [255, 0, 0], [0, 0, 255]])
BY_COLOUR = "#000000:0,#ff0000:1,#0000ff:200"
CLASSES = blocks([0, 1, 2])
INDICES = np.uint8([0, 1, 200])[CLASSES]
VOLUME = np.stack([COLOURS[CLASSES]] * 5)


@pytest.mark.parametrize("suffix", ["png", "gif", "bmp", "tif"])
def test_each_palette_decides_and_the_picture_keeps_its_colours(suffix):
    for turn in range(3):
        image = Image.fromarray((CLASSES + turn) % 3)
        image.putpalette(np.roll(COLOURS, turn, 0).ravel().tolist())
        save_image(f"masks/{turn}.{suffix}", image)
    save_image("masks/rgb.png", COLOURS[CLASSES])
    assert len(labelscan.fix("masks", BY_COLOUR, write=True).changed) == 4
    assert np.array_equal(pixels("masks/rgb.png"), INDICES)
    for turn in range(3):
        with Image.open(f"masks/{turn}.{suffix}") as image:
            assert np.array_equal(image, INDICES) and np.array_equal(image.convert("RGB"), COLOURS[CLASSES])


def test_index_masks_among_colour_masks_stay():
    save_image("masks/a.png", COLOURS[CLASSES])
    save_image("masks/b.png", CLASSES)
    save_image("masks/c.png", CLASSES * 0)
    assert labelscan.fix("masks", "#000000:9,#ff0000:1", others=7, write=True).changed == ["masks/a.png"]
    assert values("masks/a.png") == [1, 7, 9]


def write_metaimage(path, volume):
    sizes = " ".join(map(str, volume.shape[2::-1]))
    header = f"NDims = 3\nDimSize = {sizes}\nElementNumberOfChannels = 3\nElementType = MET_UCHAR\n"
    prepared(path).write_bytes(f"{header}ElementDataFile = LOCAL\n".encode() + volume.tobytes())


def test_colour_volumes_become_indices():
    directions = np.vstack([[np.nan] * 3, np.diag([1.0, 2, 3])])
    header = {"kinds": ["RGB-color", *["domain"] * 3], "space": "RAS", "space directions": directions}
    nrrd.write(str(prepared("masks/a.nrrd")), VOLUME.T, header)
    write_metaimage("masks/b.mha", VOLUME)
    packed = VOLUME.view([(name, "u1") for name in "RGB"])[..., 0]
    nibabel.save(nibabel.Nifti1Image(packed.T, np.eye(4)), "masks/c.nii")
    report = labelscan.scan("masks", 3)
    assert codes(report)[0] == "colour-mask" and len(report.findings[0].paths) == 3
    labelscan.fix("masks", BY_COLOUR, write=True)
    expected = np.stack([INDICES] * 5)
    data, header = nrrd.read("masks/a.nrrd")
    assert np.array_equal(data.T, expected) and np.array_equal(header["space directions"], directions[1:])
    assert (
        prepared("masks/b.mha")
        .read_bytes()
        .endswith(b"MET_UCHAR\nElementDataFile = LOCAL\n" + expected.tobytes())
    )
    assert np.array_equal(np.asarray(nibabel.load("masks/c.nii").dataobj).T, expected)


def test_colours_in_separate_planes_are_colours_too():
    nrrd.write(str(prepared("masks/a.nrrd")), VOLUME, {"kinds": [*["domain"] * 3, "RGB-color"]})
    image = nibabel.Nifti1Image(VOLUME[:, :, :, None], np.eye(4))
    image.header.set_intent(2003, allow_unknown=True)
    nibabel.save(image, "masks/b.nii")
    assert [file.values for file in labelscan.scan("masks").files] == [["#000000", "#0000ff", "#ff0000"]] * 2
    with pytest.raises(UsageError, match="separate planes"):
        labelscan.fix("masks", BY_COLOUR)


@pytest.mark.parametrize("side", [64, 256])  # The larger has more colours than a census lists.
def test_the_nearest_colour(side):
    classes = blocks([0, 1, 2], side=side)
    noise = np.random.default_rng(0).integers(0, 40, (side, side // 8, 3)).repeat(8, 1) * (side > 64)
    picture = np.abs(COLOURS[classes] - noise).astype(np.uint8)
    picture[3, 3] = np.abs(COLOURS[classes[3, 3]].astype(int) - 30)
    save_image("masks/a.png", picture)
    with pytest.raises(UsageError, match="--others nearest"):
        labelscan.fix("masks", BY_COLOUR)
    labelscan.fix("masks", BY_COLOUR, others="nearest", write=True)
    assert np.array_equal(pixels("masks/a.png"), np.uint8([0, 1, 200])[classes])


def test_values_that_a_map_does_not_list():
    save_masks([0, 1, 2, 3, 255], 2)
    report = labelscan.fix("masks", "0:0,3:1")
    assert [(move.old, move.files) for move in report.stays] == [(0, 2), (1, 2), (2, 2), (255, 2)]
    assert str(report).count("stays") == 4
    with pytest.raises(UsageError, match="does not list 1"):
        labelscan.fix("masks", "0:0,3:1", others="refuse")
    for wrong in (
        {"mapping": "3:1", "others": "nearest"},
        {"mapping": "3:1", "others": "x"},
        {"shift": 1, "others": 0},
    ):
        with pytest.raises(UsageError, match="--others"):
            labelscan.fix("masks", **wrong)
    for _ in range(2):
        labelscan.fix("masks", "0:0,3:1", others=9, ignore=255, write=True)
        assert values("masks/0.png") == [0, 1, 9, 255]
