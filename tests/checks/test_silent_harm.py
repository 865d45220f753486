"""Faults that a range check cannot see, and clean data that resembles them."""

import numpy as np
import png
import pytest
import tifffile
from PIL import Image
from support import blocks, codes, prepared, save_image, save_masks

import labelscan
from labelscan.common.phrases import first_few


def save_with_palette(path, values, palette):
    image = Image.fromarray(blocks(values))
    image.putpalette(palette)
    save_image(path, image)


@pytest.mark.parametrize(
    ("values", "spec", "dtype"),
    [
        ([0, 1], {"classes": 2}, np.uint8),
        ([0, 1, 255], {"classes": 2, "ignore": 255}, np.uint8),
        ([0, 1, 2], {"classes": 3, "ignore": 0}, np.uint8),
        ([0, 1, 2, 255], {"classes": 2, "reduce_zero_label": True}, np.uint8),
        (range(8), {"preset": "loveda", "reduce_zero_label": True}, np.uint8),
        ([*range(19), 255], {"preset": "cityscapes"}, np.uint8),
    ],
)
def test_a_clean_dataset_has_no_finding(values, spec, dtype):
    for split in ("train", "val"):
        save_masks(list(values), 3, f"data/{split}/{{}}.png", dtype)
    assert codes(labelscan.scan("data", **spec)) == []


def test_some_negative_samples_are_clean():
    save_masks([0, 1, 255], 4)
    save_masks([0, 255], 4, "masks/void{}.png")
    save_masks([0], 4, "masks/empty{}.png")
    assert codes(labelscan.scan("masks", 2, ignore=255)) == []


def test_mostly_empty_masks_are_reported():
    save_masks([0, 1], 1)
    save_masks([0], 3, "masks/empty{}.png")
    (finding,) = labelscan.scan("masks", 2).findings
    assert (finding.code, len(finding.paths)) == ("empty-masks", 3)


@pytest.mark.parametrize("spec", [{"ignore": 1}, {"reduce_zero_label": True}])
def test_arguments_that_leave_one_class(spec):
    save_masks([0, 1])
    (finding,) = labelscan.scan("masks", 2, **spec).findings
    assert (finding.code, finding.fix) == ("ignore-hides-class", None)


def test_hidden_foreground_in_part_of_a_dataset():
    save_masks([0, 1], 3, "masks/old{}.png")
    save_masks([0, 255], 3, "masks/new{}.png")
    (finding,) = labelscan.scan("masks", 2, ignore=255).findings
    assert (finding.code, finding.paths) == ("ignore-hides-class", [f"masks/new{n}.png" for n in range(3)])


def test_an_ignored_file_is_reported_but_a_withheld_test_split_is_not():
    save_masks([0, 1, 2], 2, "data/train/{}.png")
    save_masks([255], 2, "data/test/{}.png")
    assert codes(labelscan.scan("data", 3, ignore=255)) == []
    save_masks([0, 255], 1, "data/train/void.png")
    (finding,) = labelscan.scan("data", 2, reduce_zero_label=True).findings[-1:]
    assert (finding.code, finding.paths) == ("all-ignored", ["data/train/void.png"])


def test_missing_classes_are_named_by_split():
    save_masks([0, 1, 2], 2, "data/train/{}.png")
    save_masks([0, 2], 2, "data/val/{}.png")
    prepared("names.txt").write_text("sky\nroad\ncar\nbus\n")
    (finding,) = labelscan.scan("data", spec="names.txt").findings
    assert finding.message == "no file has class 3 (bus); val lacks class 1 (road)"


def test_a_vast_class_count_is_answered_at_once():
    save_masks([0, 1], 2)
    assert codes(labelscan.scan("masks", 2**62)) == ["missing-class"]


def test_a_palette_message_gives_what_pillow_returns():
    save_with_palette("a.png", [0, 1, 2], [9, 0, 0, 200, 30, 0, 0, 90, 250])
    (finding,) = labelscan.scan("a.png", 3).findings
    greys = Image.open("a.png").convert("L")
    by_index = [int(np.array(greys)[blocks([0, 1, 2]) == index][0]) for index in range(3)]
    assert "indices 0, 1 and 2" in finding.message
    assert first_few(by_index) in finding.message


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp"])
def test_a_palette_message_gives_what_opencv_returns(suffix):
    cv2 = pytest.importorskip("cv2")
    save_with_palette(f"a.{suffix}", [0, 1, 2], [0, 0, 0, 0, 0, 128, 128, 0, 128])
    (finding,) = labelscan.scan(f"a.{suffix}", 3).findings
    assert f"grey mode {first_few(np.unique(cv2.imread(f'a.{suffix}', 0)).tolist())}" in finding.message


def test_only_the_used_part_of_a_palette_counts():
    save_with_palette("a.tif", [0, 1, 2], [0, 0, 0, 1, 1, 1, 2, 2, 2, 255, 0, 0])
    assert codes(labelscan.scan("a.tif", 3)) == []


def test_pillow_reads_the_top_bit_of_a_uint32_tiff_as_a_sign():
    tifffile.imwrite("a.tif", blocks([0, 1], 0, np.uint32))
    tifffile.imwrite("b.tif", blocks([0, 1, 2**32 - 1], 0, np.uint32))
    (finding,) = labelscan.scan(".", 2, ignore=2**32 - 1).findings
    assert finding.paths == ["./b.tif"]
    assert finding.message.endswith(f"Pillow {np.array(Image.open('b.tif')).min()}")


def test_low_bit_depths_and_inverted_files_give_what_pillow_returns():
    png.from_array(blocks([0, 1, 2]).tolist(), "L;2").save("a.png")
    tifffile.imwrite("b.tif", blocks([0, 1, 2]), photometric="miniswhite")
    for path in ("a.png", "b.tif"):
        loaded = np.array(Image.open(path))
        (finding,) = labelscan.scan(path, 3).findings
        assert first_few([loaded[blocks([0, 1, 2]) == value][0] for value in range(3)]) in finding.message


def test_the_minority_encoding_is_named():
    save_masks([0, 1], 3)
    save_masks([0, 1], 1, "masks/deep.png", np.uint16)
    (finding,) = labelscan.scan("masks", 2, allow="loader-dependent").findings
    assert (finding.code, finding.paths) == ("mixed-encoding", ["masks/deep.png"])


def test_palettes_differ_only_where_a_used_index_does():
    save_with_palette("masks/a.png", [0, 1], [0, 0, 0, 128, 0, 0])
    save_with_palette("masks/b.png", [0, 1], [0, 0, 0, 128, 0, 0, 1, 2, 3])
    assert codes(labelscan.scan("masks", 2)) == ["loader-dependent"]
    save_with_palette("masks/c.png", [0, 1], [128, 0, 0, 0, 0, 0])
    finding = labelscan.scan("masks", 2).findings[-1]
    assert (finding.code, finding.paths) == ("mixed-encoding", ["masks/c.png"])


@pytest.mark.parametrize(("values", "curable"), [([0, 255], True), ([0, 1], False), ([0, 128, 255], False)])
def test_only_black_and_white_jpegs_are_thresholded(values, curable, apply_fix):
    mask = np.roll(blocks(values, side=256), (3, 3), (0, 1))
    save_image("masks/a.jpg", mask, quality=85)
    findings = {finding.code: finding for finding in labelscan.scan("masks", 2).findings}
    assert set(findings) <= {"lossy-format", "out-of-range"}
    assert bool(findings["lossy-format"].fix) == curable
    if curable:
        apply_fix(findings["lossy-format"])
        assert np.array_equal(np.array(Image.open("masks/a.png")), mask // 255)
