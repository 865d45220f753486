import os
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from support import blocks, codes, prepared, save_image, save_masks

import labelscan
from labelscan.common.errors import UsageError
from labelscan.counting.headers import read_headers
from labelscan.counting.schedule import ComputeOptions

MASK = blocks([0, 1])[:48]


def save_photo(path, shape=MASK.shape, orientation=1):
    exif = Image.Exif()
    exif[0x0112] = orientation
    save_image(
        path, np.random.default_rng([*os.fsencode(path)]).integers(0, 256, (*shape, 3), np.uint8), exif=exif
    )


def save_pairs(*names):
    for name in names:
        save_photo(f"d/images/{name}.jpg")
        save_image(f"d/masks/{name}.png", MASK)


def save_volume(path, voxels, affine=None):
    nibabel.save(nibabel.Nifti1Image(voxels, np.eye(4) if affine is None else affine), prepared(path))


def findings(*paths, **arguments):
    return {one.code: one.paths for one in labelscan.scan(paths, 2, **arguments).findings}


@pytest.mark.parametrize(
    ("root", "images"), [("d", None), ("d/masks", "d/images"), ("d", "./d/images/"), ("d/masks", "./d")]
)
def test_orphans_and_sizes(root, images):
    save_pairs("a", "b", "c", "d")
    Path("d/masks/b.png").rename("d/masks/e.png")
    save_photo("d/images/c.jpg", MASK.T.shape)
    found = findings(root, images=images)
    assert {code: [Path(path).name for path in paths] for code, paths in found.items()} == {
        "missing-mask": ["b.jpg"],
        "shape-mismatch": ["c.png"],
        "missing-image": ["e.png"],
    }


@pytest.mark.parametrize("folder", ["foo", "results", "overlays"])
def test_images_may_be_any_folder_under_the_root(folder):
    save_photo(f"d/{folder}/a.png")
    save_image("d/bar/a.png", MASK)
    report = labelscan.scan("d", 2, images=f"d/{folder}")
    assert (codes(report), report.summary.files, report.summary.skipped) == ([], 1, 1)
    assert list(report.files[0].images) == [f"d/{folder}/a.png"]


def test_images_may_share_the_folder_of_the_masks():
    save_photo("d/a.png", (9, 9))
    save_image("d/a_done.png", MASK)
    assert findings("d", glob="*_done.png", images=Path("d").resolve()) == {
        "shape-mismatch": ["d/a_done.png"]
    }


@pytest.mark.parametrize("images", ["missing", "masks/0.png", "empty"])
def test_images_must_hold_some(images):
    save_masks([0, 1])
    Path("empty").mkdir()
    with pytest.raises(UsageError, match="--images"):
        labelscan.scan("masks", 2, images=images)


@pytest.mark.parametrize(
    ("roots", "arguments"),
    [
        (["d"], {"exclude": "a.png"}),
        (["d"], {"exclude": "a.jpg"}),
        (["d"], {"exclude": "masks/val"}),
        (["d"], {"exclude": "images/val"}),
        (["d/masks"], {"exclude": "*b.*", "images": "d/images"}),
        (["d/masks"], {"exclude": "*.jpg", "images": "d/images"}),
        (["d/masks"], {"glob": "a.png", "images": "d/images"}),
        (["d"], {"glob": "val/*.png", "images": "d/images"}),
        (["d/masks/val"], {"images": "d/images"}),
        (["d/masks/train/a.png"], {"images": "d/images/train"}),
    ],
)
def test_a_selection_invents_no_orphans(roots, arguments):
    save_pairs("train/a", "train/b", "val/c")
    assert findings(*roots, **arguments) == {}


def test_a_selection_keeps_true_orphans():
    save_pairs("a", "b")
    save_photo("d/images/c.jpg")
    assert findings("d", exclude="a.png") == {"missing-mask": ["d/images/c.jpg"]}
    assert findings("d", exclude="c.jpg") == {}


def test_one_city_is_compared_with_its_own_images():
    save_pairs("ulm/a", "ulm/b", "bonn/a", "bonn/c")
    save_photo("d/images/bonn/a.jpg", (9, 9))
    Path("d/masks/ulm/b.png").unlink()
    assert findings("d/masks/ulm", images="d/images") == {"missing-mask": ["d/images/ulm/b.jpg"]}


def test_linked_folders_invent_no_orphans():
    save_pairs("train/a")
    save_image("d/masks/val/a.png", MASK)
    Path("d/images/val").symlink_to("train")
    assert findings("d") == {}


def test_roots_that_the_user_joined_pair_across_splits():
    save_photo("images/val/a.jpg")
    save_image("masks/test/a.png", MASK)
    assert findings("masks/test", images="images/val") == {}


def test_voc_needs_masks_only_for_its_listed_images():
    for name in "abc":
        save_photo(f"JPEGImages/{name}.jpg")
    save_image("SegmentationClass/a.png", MASK)
    prepared("ImageSets/Segmentation/train.txt").write_text("b\r\n\r\na\r\n", "utf-8-sig")
    assert findings(".") == {"missing-mask": ["./JPEGImages/b.jpg"]}


def test_unreadable_files_are_no_orphans():
    save_pairs("a", "b")
    Path("d/masks/a.png").write_bytes(b"")
    Path("d/images/b.jpg").write_bytes(b"")
    report = labelscan.scan("d", 2)
    assert codes(report) == ["unreadable"]
    assert "d/images/b.jpg: the file is empty" in report.unchecked[0].message


@pytest.mark.parametrize(
    ("shape", "orientation", "expected"),
    [
        ((48, 64), 6, {"loader-dependent"}),
        ((64, 48), 8, {"loader-dependent"}),
        ((48, 64), 3, {"loader-dependent"}),
        ((64, 48), 3, {"loader-dependent", "shape-mismatch"}),
        ((50, 50), 6, {"loader-dependent", "shape-mismatch"}),
    ],
)
def test_exif_rotation(shape, orientation, expected):
    save_pairs("a", "b")
    save_photo("d/images/b.jpg", shape, orientation)
    assert findings("d") == {code: ["d/masks/b.png"] for code in expected}


VOLUME = np.stack([MASK] * 6, -1)


@pytest.mark.parametrize(
    ("shape", "fits"),
    [((48, 64, 6), True), ((48, 64, 6, 4), True), ((48, 64, 6, 1, 3), True), ((48, 64, 7), False),
     ((64, 48, 6), False), ((48, 64), False), ((2, 48, 64, 6), False)],
)  # fmt: skip
def test_volume_sizes(shape, fits):
    save_volume("labelsTr/a.nii.gz", VOLUME)
    save_volume("imagesTr/a_0000.nii.gz", VOLUME)
    save_volume("imagesTr/a_0001.nii.gz", np.zeros(shape, np.int16))
    assert findings(".") == ({} if fits else {"shape-mismatch": ["./labelsTr/a.nii.gz"]})


@pytest.mark.parametrize(
    ("mask", "image", "fits"),
    [((48, 64), (48, 64, 13), True), ((48, 64), (3, 48, 64), True), ((1, 48, 64), (48, 64, 3), True),
     ((2, 48, 64), (3, 48, 64), True), ((8, 48, 64), (9, 48, 64), False), ((48, 64), (64, 48, 3), False)],
)  # fmt: skip
def test_array_channels_are_not_size(mask, image, fits):
    np.save(prepared("masks/a.npy"), np.broadcast_to(MASK, mask))
    np.save(prepared("images/a.npy"), np.zeros(image, np.float32))
    assert ("shape-mismatch" not in findings(".")) == fits


def test_stacks_must_have_equally_many_pages():
    tifffile.imwrite(prepared("masks/a.tif"), np.stack([MASK] * 2), photometric="minisblack")
    tifffile.imwrite(prepared("images/a.tif"), np.stack([MASK] * 5), photometric="minisblack")
    assert "shape-mismatch" in findings(".")


@pytest.mark.parametrize(
    ("at", "value", "says"),
    [((0, 1), 1e-6, None), ((0, 3), 1e-3, None), ((1, 1), 1.00001, None), ((0, 3), 0.5, "origin 0.5 mm"),
     ((2, 2), 2.5, "spacing 1 x 1 x 2.5"), ((0, 0), -1, "flipped"), ((0, 1), 0.01, "turned")],
)  # fmt: skip
def test_geometry(at, value, says):
    affine = np.eye(4)
    affine[at] = value
    save_volume("labelsTr/a.nii.gz", VOLUME, affine)
    save_volume("imagesTr/a.nii.gz", np.stack([VOLUME] * 2, -1))
    report = labelscan.scan(".", 2)
    assert codes(report) == (["geometry-mismatch"] if says else [])
    assert not says or says in report.findings[0].message


def test_yolo_images_need_no_label_file():
    for name in "ab":
        save_photo(f"d/images/{name}.jpg")
    for name in "ac":
        prepared(f"d/labels/{name}.txt").write_text("0 0.5 0.5 0.2 0.2\n1 0.5 0.5 0.2 0.2\n")
    assert findings("d") == {"missing-image": ["d/labels/c.txt"]}


def test_headers_are_right_whatever_precedes_the_pixels():
    """Marker bytes inside metadata must not make files of different sizes look alike."""
    text = PngInfo()
    text.add_text("note", "IDAT")
    options = {
        "plain.png": {},
        "text.png": {"pnginfo": text},
        "plain.jpg": {},
        "progressive.jpg": {"progressive": True},
        "comment.jpg": {"comment": b"\xff\xda\x00\x02"},
        "profile.jpg": {"icc_profile": bytes(9000)},
    }
    sizes = {f"{height}-{name}": (height, 20) for name in options for height in (8, 9)}
    for path, size in sizes.items():
        save_image(path, np.zeros(size, np.uint8), **options[path[2:]])
    os.mkfifo("pipe.png")
    headers = read_headers([*sizes, "pipe.png"], ComputeOptions())
    assert headers.shapes.tolist() == [*sizes.values(), None]


@pytest.mark.parametrize("images", [None, "d/images"])
def test_images_behind_a_link_into_the_root_are_compared(images):
    save_photo("d/download/a.jpg", (9, 9))
    save_image("d/masks/a.png", MASK)
    Path("d/images").symlink_to("download")
    assert findings("d", images=images) == {"shape-mismatch": ["d/masks/a.png"]}
