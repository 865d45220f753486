"""Each cause is named where it holds, its fix gives the intended labels, and look-alikes are left alone."""

import zipfile
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from support import blocks, codes, prepared, save_image, save_masks

import labelscan
from labelscan.arrays.ranges import likely_cause
from labelscan.checks.check import Audience
from labelscan.model.counter import LabelCounter
from labelscan.model.spec import checked_spec

SYMPTOMS = {"out-of-range", "non-finite", "missing-class", "loader-dependent", "mixed-encoding"}
RAW_CITYSCAPES = [1, 7, 8, 11, 17, 21, 23, 26]
TRAIN_CITYSCAPES = [255, 0, 1, 2, 5, 8, 10, 13]


def causes(report):
    return [code for code in codes(report) if code not in SYMPTOMS]


def finding_of(report, code):
    return {finding.code: finding for finding in report.findings}[code]


def pixels(path):
    return np.array(Image.open(path))


def disc(value, radius=40, side=128):
    y, x = np.ogrid[:side, :side]
    return (((x - 60) ** 2 + (y - 64) ** 2 < radius**2) * value).astype(np.uint8)


@pytest.mark.parametrize(
    ("stored", "spec", "code", "wanted", "safe"),
    [
        ([0, 255], {"classes": 2}, "binary-255", [0, 1], True),
        ([0, 65535], {"classes": 2}, "scaled-labels", [0, 1], True),
        ([0, 85, 170, 255], {"classes": 4}, "scaled-labels", [0, 1, 2, 3], True),
        ([0, 64, 128, 191, 255], {"classes": 5}, "scaled-labels", [0, 1, 2, 3, 4], True),
        ([0, 85, 255], {"classes": 4}, "scaled-labels", [0, 1, 3], False),
        ([0, 50, 100, 255], {"classes": 3, "ignore": 255}, "scaled-labels", [0, 1, 2, 255], True),
        ([0, 128, 255], {"classes": 3, "ignore": 255}, "scaled-labels", [0, 1, 2], False),
        ([1, 2], {"classes": 2}, "one-based", [0, 1], True),
        ([1, 2, 4, 5, 255], {"classes": 5, "ignore": 255}, "one-based", [0, 1, 3, 4, 255], True),
        ([0, 1, 2, 4], {"classes": 4}, "sparse-ids", [0, 1, 2, 3], False),
        ([0, 100, 255], {"classes": 3}, "sparse-ids", [0, 1, 2], False),
        ([0, 254], {"classes": 2}, "scaled-labels", [0, 1], False),
        ([0, 10, 30, 50], {"classes": 6}, "scaled-labels", [0, 1, 3, 5], False),
        ([0, 99], {"classes": 2}, "scaled-labels", [0, 1], False),
        ([1, 5, 9], {"classes": 3}, "sparse-ids", [0, 1, 2], True),
        ([0, 205, 420, 500], {"classes": 4}, "sparse-ids", [0, 1, 2, 3], True),
        ([1000, 1001, 2000], {"classes": 3}, "sparse-ids", [0, 1, 2], True),
        ([0, 1, 2, 4], {"preset": "brats2020"}, "unconverted-ids", [0, 1, 2, 3], True),
        ([0, 1, 75, 150], {"preset": "ade20k"}, "unconverted-ids", [255, 0, 74, 149], True),
        ([0, 12, 91, 181, 255], {"preset": "coco-stuff"}, "unconverted-ids", [0, 11, 80, 170, 255], True),
        (RAW_CITYSCAPES, {"classes": 19}, "unconverted-ids", TRAIN_CITYSCAPES, False),
        (
            RAW_CITYSCAPES,
            {"classes": 19, "ignore": 19},
            "unconverted-ids",
            [19, 0, 1, 2, 5, 8, 10, 13],
            False,
        ),
        ([0, 38, 75, 113, 15], {"classes": 5}, "unconverted-ids", [0, 1, 2, 3, 4], False),
        ([0, 15, 147, 220], {"preset": "voc"}, "unconverted-ids", [0, 4, 15, 255], True),
        ([0, 255], {"classes": 2, "ignore": 255}, "ignore-hides-class", [0, 1], False),
    ],
)
def test_the_fix_gives_the_intended_labels(stored, spec, code, wanted, safe, apply_fix):
    dtype = np.uint8 if max(stored) < 256 else np.uint16
    save_masks(stored, 3, dtype=dtype)
    report = labelscan.scan("masks", **spec)
    assert causes(report) == [code]
    assert report.findings[0].cure.safe == safe
    apply_fix(report.findings[0])
    assert np.array_equal(pixels("masks/1.png"), blocks(wanted, 1, dtype))


@pytest.mark.parametrize(
    ("stored", "spec", "code", "says"),
    [
        ([0, 1], {"classes": 1}, "too-few-classes", "--classes 2"),
        (range(8), {"classes": 4}, "too-few-classes", "--classes 8"),
        (range(21), {"classes": 19}, "too-few-classes", "--classes 21"),
        ([0, 1, 2, 3], {"classes": 3, "ignore": 0}, "too-few-classes", "--reduce-zero-label"),
        ([0, 1, 5, 100, 150], {"classes": 150}, "too-few-classes", "ADE20K"),
        (range(12), {"classes": 11}, "too-few-classes", "CamVid"),
        (range(34), {"classes": 20}, "too-few-classes", "Cityscapes"),
        (range(5), {"preset": "brats2023"}, "too-few-classes", "brats2024"),
        (range(5), {"classes": 3, "reduce_zero_label": True}, "too-few-classes", "--classes 4"),
        ([0, 1, 255], {"classes": 2}, "undeclared-ignore", "--ignore 255"),
        ([0, 1, 255], {"classes": 9}, "undeclared-ignore", "none of the classes that never occur"),
        ([0, 1, -1], {"classes": 2, "ignore": 255}, "undeclared-ignore", "--ignore -1"),
        ([0, 1, 2, -100], {"classes": 3}, "undeclared-ignore", "--ignore -100"),
        ([0, 1, 254], {"classes": 2, "ignore": 255}, "undeclared-ignore", "lowered by one"),
        ([0, 1, 2, 250], {"classes": 3}, "undeclared-ignore", "--ignore 250"),
        ([0, 1, 8, 11, 13, 19], {"preset": "cityscapes"}, "too-few-classes", "--ignore 19"),
        ([0, 1, 3, 4], {"classes": 4}, "too-few-classes", "--classes 5"),
        ([0, 1, -32768], {"classes": 2}, "nodata", "--ignore -32768"),
        ([0, 255], {"classes": 5}, "binary-255", "any of the 5"),
        ([11, 21, 22, 41, 95], {"classes": 7}, "sparse-ids", "5 of 7"),
        ([7, 24000, 24001, 26000], {"classes": 19}, "instance-ids", "24001"),
        ([0, 38, 147], {"preset": "voc"}, "unconverted-ids", "share the level"),
    ],
)
def test_no_rewrite_is_suggested(stored, spec, code, says):
    for number in range(3):
        np.save(prepared(f"masks/{number}.npy"), blocks(list(stored), number, np.int32))
    report = labelscan.scan("masks", **spec)
    assert causes(report) == [code]
    assert says in report.findings[0].message
    assert not any(finding.fix for finding in report.findings)


@pytest.mark.parametrize(
    ("stored", "classes"),
    [([0, 1, 2, 77], 3), ([0, 1, 2, -5], 3), ([0, 0, 0, 0, 0, 2, 15, 40, 90], 19), ([3, 90, 200], 2)],
)
def test_unclear_values_get_no_diagnosis(stored, classes):
    np.save("a.npy", blocks(stored, 0, np.int16))
    assert codes(labelscan.scan("a.npy", classes)) == ["out-of-range"]


def test_one_class_for_each_file_is_not_a_mixed_numbering():
    for number in range(12):
        save_image(f"masks/{number}.png", disc(1 + number % 2))
        prepared(f"labels/{number}.txt").write_text(f"{number % 4} 0.5 0.5 0.2 0.2\n")
    assert causes(labelscan.scan("masks", 2)) == ["too-few-classes"]
    assert causes(labelscan.scan("labels", 3)) == ["too-few-classes"]


def test_a_shift_spares_an_undeclared_void(apply_fix):
    save_masks([1, 2, 3, 255], 2)
    report = labelscan.scan("masks", 3)
    assert causes(report) == ["one-based", "undeclared-ignore"]
    apply_fix(report.findings[0])
    assert np.array_equal(pixels("masks/0.png"), blocks([0, 1, 2, 255]))


@pytest.mark.parametrize(
    ("stored", "wanted", "code"),
    [
        ([0, 255], [0, 1], "binary-255"),
        ([1, 2, 3], [0, 1, 2], "one-based"),
        ([0, 127, 255], [0, 1, 2], "scaled-labels"),
        ([11, 22, 41], [0, 1, 2], "sparse-ids"),
    ],
)
@pytest.mark.parametrize("intruder", ["cut", "photograph", "colours", "foreign"])
def test_an_odd_file_hides_nothing_and_is_not_rewritten(stored, wanted, code, intruder, apply_fix):
    save_masks(stored, 5)
    odd = {
        "photograph": np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8),
        "colours": np.array([[0, 0, 0], [9, 200, 0], [255, 0, 4]], np.uint8)[blocks([0, 1, 2])],
    }
    save_image("masks/2b.png", odd.get(intruder, blocks([0, 1, 99, 255])))
    if intruder == "cut":
        Path("masks/2b.png").write_bytes(Path("masks/2b.png").read_bytes()[:60])
    before = Path("masks/2b.png").read_bytes()
    finding = finding_of(labelscan.scan("masks", len(wanted)), code)
    assert finding.paths == [f"masks/{number}.png" for number in range(5)]
    apply_fix(finding)
    assert np.array_equal(pixels("masks/4.png"), blocks(wanted, 4))
    assert Path("masks/2b.png").read_bytes() == before


@pytest.mark.parametrize(
    ("stored", "wanted", "spec"),
    [
        ([0, 255], [0, 1], {"classes": 2}),
        ([1, 2, 3], [0, 1, 2], {"classes": 3}),
        ([1, 50, 90], [0, 1, 2], {"classes": 3}),
        (RAW_CITYSCAPES, TRAIN_CITYSCAPES, {"classes": 19, "ignore": 255}),
        (RAW_CITYSCAPES, TRAIN_CITYSCAPES, {"classes": 19}),
    ],
)
@pytest.mark.parametrize("names", [("d/a/{}.png", "d/b/{}.png"), ("d/{}1.png", "d/{}2.png")])
def test_only_the_unconverted_files_are_converted(stored, wanted, spec, names, apply_fix):
    save_masks(stored, 3, names[0])
    save_masks(wanted, 3, names[1])
    finding = labelscan.scan("d", **spec).findings[0]
    assert finding.paths == [names[0].format(number) for number in range(3)]
    assert not finding.cure.safe
    apply_fix(finding)
    for name in names:
        assert np.array_equal(pixels(name.format(2)), blocks(wanted, 2))


def test_files_in_range_are_converted_with_their_folder():
    save_masks(RAW_CITYSCAPES, 3, "d/raw/{}.png")
    save_masks([7, 8, 11], 1, "d/raw/street.png")
    save_masks(TRAIN_CITYSCAPES, 3, "d/done/{}.png")
    assert "d/raw/street.png" in labelscan.scan("d", preset="cityscapes").findings[0].paths


def test_files_that_fit_both_numberings_are_pointed_out():
    save_masks(RAW_CITYSCAPES, 3, "d/a{}.png")
    save_masks([7, 8, 11], 1, "d/b.png")
    save_masks(TRAIN_CITYSCAPES, 3, "d/c{}.png")
    finding = labelscan.scan("d", preset="cityscapes").findings[0]
    assert len(finding.paths) == 3
    assert "Check 1 other file" in finding.message


@pytest.mark.parametrize("stray", [3, 33, 200, 254])
def test_a_speck_is_a_stray(stray, apply_fix):
    save_masks([0, 1, 2], 12)
    spoiled = blocks([0, 1, 2])
    spoiled[9, 9:12] = stray
    save_image("masks/7.png", spoiled)
    assert [(one.code, one.fix) for one in labelscan.scan("masks", 3).findings[:-1]] == [
        ("stray-values", None)
    ]
    finding = labelscan.scan("masks", 3, ignore=100).findings[0]
    if stray == 3:  # It may as well be a rare class.
        assert finding.fix is None and "--classes 4" in finding.message
        return
    apply_fix(finding)
    assert np.array_equal(pixels("masks/7.png"), np.where(spoiled == stray, 100, spoiled))


def test_a_speck_is_not_taken_for_a_missing_class_or_for_raw_ids():
    for values, spec in (([0, 1, 2], {"classes": 4}), (range(19), {"preset": "cityscapes"})):
        mask = blocks([0] * 20 + list(values))
        mask[0, 0] = 33
        save_image("a.png", mask)
        assert causes(labelscan.scan("a.png", **spec)) == ["stray-values"]


@pytest.mark.parametrize("files", [1, 2, 6])
@pytest.mark.parametrize(
    ("values", "spec"),
    [
        ([0], {"classes": 2}),
        ([0, 1, 3], {"classes": 4}),
        ([2, 5], {"classes": 3}),
        ([0, 1, 2, 4, 5, 6, 7], {"classes": 8}),
        ([0, 1, 2, 8, 10, 13], {"preset": "cityscapes"}),
    ],
)
def test_an_absent_class_and_a_stray_region_are_not_renumbered(values, spec, files):
    save_masks(values, files)
    spoiled = blocks(values)
    spoiled[:9, :9] = 33
    save_image("masks/0.png", spoiled)
    assert set(causes(labelscan.scan("masks", **spec))) <= {"stray-values", "empty-masks"}


def test_a_speck_does_not_complete_a_legend():
    save_masks([11, 22, 41], 4)
    spoiled = blocks([11, 22, 41])
    spoiled[0, :2] = 7
    save_image("masks/0.png", spoiled)
    assert not any(finding.fix for finding in labelscan.scan("masks", 4).findings)


@pytest.mark.parametrize(("values", "files"), [([11, 22, 41], 1), ([255], 4)])
def test_thin_evidence_is_not_safe(values, files):
    save_masks(values, files)
    assert not labelscan.scan("masks", max(2, len(values))).findings[0].cure.safe


def test_a_file_in_another_numbering_is_no_stray():
    save_masks([0, 1, 2], 30)
    save_image("masks/other.png", blocks([0, 11, 21, 22, 41, 95]))
    assert causes(labelscan.scan("masks", 3)) == []


def test_a_void_does_not_stand_in_for_an_absent_class():
    save_masks([1, 2, 3, 5, 255])
    assert causes(labelscan.scan("masks", 5)) == ["one-based", "undeclared-ignore"]


def test_a_file_with_a_speck_is_still_shifted():
    save_masks([1, 2, 3], 6)
    spoiled = blocks([1, 2, 3])
    spoiled[0, 0] = 77
    save_image("masks/3.png", spoiled)
    report = labelscan.scan("masks", 3)
    assert causes(report) == ["one-based", "stray-values"]
    assert len(report.findings[0].paths) == 6


@pytest.mark.parametrize("side", [64, 90, 300, 700])
@pytest.mark.parametrize("method", [Image.BILINEAR, Image.BICUBIC, Image.BOX])
def test_resized_binary_masks_are_interpolated(side, method):
    save_image("a.png", Image.fromarray(disc(255, 200, 1024)[:256, :256]).resize((side, side), method))
    report = labelscan.scan("a.png", 2)
    blended = len(report.files[0].values) > 2
    assert causes(report) == ["interpolated" if blended else "binary-255"]
    assert report.findings[0].fix.endswith("--threshold 128" if blended else "255:1")


@pytest.mark.parametrize(
    ("values", "spec", "dtype"),
    [
        ([0, 1, 2, 255], {"classes": 3}, np.uint8),
        ([0, 1, 255], {"classes": 2}, np.uint8),
        ([0, 100, 200], {"classes": 3}, np.uint8),
        ([0, 1, 2], {"classes": 3}, np.float32),
    ],
)
def test_other_resized_masks_have_no_cure(values, spec, dtype):
    np.save(
        "a.npy", np.array(Image.fromarray(blocks(values, 0, dtype, 256)).resize((370, 370), Image.BILINEAR))
    )
    report = labelscan.scan("a.npy", **spec)
    assert causes(report)[0] == "interpolated"
    assert not any(finding.fix for finding in report.findings)


def test_a_scan_with_an_empty_background_is_not_a_mask():
    volume = np.zeros((40, 40, 40), np.int16)
    volume[10:30, 10:30, 10:30] = np.random.default_rng(0).gamma(4, 80, (20, 20, 20))
    np.save("a.npy", volume)
    assert causes(labelscan.scan("a.npy", 4)) == ["not-a-mask"]


def test_numbered_objects_are_instances():
    for number, objects in enumerate([12, 17, 20]):
        save_image(f"masks/{number}.png", blocks([*range(1, objects + 1), *[0] * (64 - objects)]))
    assert causes(labelscan.scan("masks", 2)) == ["instance-ids"]


def test_a_preset_settles_colours_even_in_a_mask_that_is_all_white(apply_fix):
    palette = np.array([[255, 255, 255], [0, 0, 255], [0, 255, 255], [0, 0, 0]], np.uint8)
    save_image("masks/a.png", palette[blocks([0, 1, 2, 3])])
    save_image("masks/b.png", palette[blocks([0])])
    report = labelscan.scan("masks", preset="potsdam")
    assert causes(report) == ["colour-mask"]
    apply_fix(report.findings[0])
    assert np.array_equal(pixels("masks/a.png"), blocks([0, 1, 2, 255]))
    assert np.array_equal(pixels("masks/b.png"), blocks([0]))


def test_colours_are_mapped_only_where_their_classes_are_known(apply_fix):
    palette = np.array([[0, 0, 0], [250, 50, 83], [61, 245, 61]], np.uint8)
    save_image("one/a.png", palette[blocks([0, 1])])
    save_image("two/a.png", palette[blocks([0, 1, 2])])
    assert labelscan.scan("two", 3).findings[0].fix is None
    Path("labelmap.txt").write_text("background:0,0,0::\ndog:61,245,61::\ncat:250,50,83::\n")
    apply_fix(labelscan.scan("one", 2).findings[0])
    apply_fix(labelscan.scan("two", spec="labelmap.txt").findings[0])
    assert np.array_equal(pixels("one/a.png"), blocks([0, 1]))
    assert np.array_equal(pixels("two/a.png"), blocks([0, 2, 1]))


@pytest.mark.parametrize(
    ("fill", "tag", "dtype", "ignore"),
    [(255, "255", np.uint8, 9), (np.nan, "nan", np.float32, None), (-3.4e38, "-3.4e38", np.float32, 255)],
)
def test_nodata_is_mapped_to_the_ignore_value(fill, tag, dtype, ignore, apply_fix):
    tifffile.imwrite("a.tif", blocks([0, 1, fill], 0, dtype), extratags=[(42113, "s", 0, tag, True)])
    report = labelscan.scan("a.tif", 2, ignore=ignore)
    assert causes(report) == ["nodata"]
    apply_fix(report.findings[0])
    assert np.array_equal(tifffile.imread("a.tif"), blocks([0, 1, ignore or 255], 0, dtype))


def test_only_near_whole_labels_are_rounded(apply_fix):
    for name, values in (("near", [0, 0.99998, 2.00001]), ("far", [0, 0.5, 1])):
        volume = blocks(values, 0, np.float32)[..., None]
        nibabel.save(nibabel.Nifti1Image(volume, np.eye(4)), prepared(f"masks/{name}.nii"))
    finding = finding_of(labelscan.scan("masks", 3), "non-integer")
    assert finding.paths == ["masks/near.nii"]
    apply_fix(finding)
    assert np.unique(nibabel.load("masks/near.nii").get_fdata()).tolist() == [0, 1, 2]
    assert finding_of(labelscan.scan("masks", 3), "non-integer").fix is None


def test_labels_divided_by_255_are_not_rounded_away(apply_fix):
    np.save("a.npy", blocks([0, 1, 2], 0, np.float32) / 255)
    apply_fix(finding_of(labelscan.scan("a.npy", 3), "non-integer"))
    assert np.array_equal(np.load("a.npy"), blocks([0, 1, 2]))


def test_a_table_names_its_first_bad_rows():
    Path("train.csv").write_text("image,label\na,0\nb,1.5\nc,inf\nd,1\n")
    report = labelscan.scan("train.csv", 2)
    assert "row 3 (1.5)" in finding_of(report, "non-integer").message
    assert "row 4 (inf)" in finding_of(report, "non-finite").message
    assert "row 3 (1.5), row 4 (inf)" in finding_of(report, "out-of-range").message


def test_more_classes_than_a_census_lists_are_still_one_based():
    np.save("labels.npy", np.arange(1, 70_001))
    assert labelscan.scan("labels.npy", 70_000).findings[0].fix.endswith("--shift -1")


def test_more_classes_than_a_byte_holds_are_not_scaled():
    save_masks([*range(0, 400, 9), 401], 2, dtype=np.uint16)
    assert causes(labelscan.scan("masks", 300)) == []


def test_archive_members_get_a_cause_but_no_fix():
    save_masks([0, 255], 2)
    with zipfile.ZipFile("masks.zip", "w") as archive:
        archive.write("masks/0.png")
    finding = labelscan.scan("masks.zip", 2).findings[0]
    assert (finding.code, finding.fix) == ("binary-255", None)


def test_without_a_spec_nothing_is_an_error():
    np.save("a.npy", blocks([0, 0.5, 255, np.nan], 0, np.float32))
    assert codes(labelscan.scan("a.npy")) == []


@pytest.mark.parametrize(
    ("values", "classes", "code", "says"),
    [
        ([0, 255], 2, "binary-255", "255"),
        ([0, 1, 2], 2, "too-few-classes", "classes=3"),
        ([0, 1, 255], 2, "undeclared-ignore", "ignore=255"),
        (RAW_CITYSCAPES, 19, "unconverted-ids", "Cityscapes"),
    ],
)
def test_one_array_gets_the_same_cause_in_python_words(values, classes, code, says):
    counter = LabelCounter()
    counter.add(blocks(values))
    cause = likely_cause(counter.counts(), checked_spec(classes, None), (64, 64), Audience.PYTHON)
    assert cause.code == code
    assert says in cause.message
    assert "--" not in cause.message


@pytest.mark.parametrize(
    ("folder", "spec", "expected"),
    [
        ("membrane-binary/label", {"classes": 2}, ["binary-255"]),
        ("membrane-binary/image", {"classes": 2}, ["not-a-mask"]),
        ("cityscapes", {"classes": 19}, ["unconverted-ids"]),
        ("cityscapes-instances", {"classes": 34}, ["instance-ids"]),
        ("coco-stuff", {"classes": 171}, ["unconverted-ids", "undeclared-ignore"]),
        ("coco-stuff", {"classes": 21, "ignore": 255}, []),
        ("kvasir-jpeg/masks", {"classes": 2}, ["lossy-format"]),
        ("antialiased", {"classes": 2}, ["interpolated"]),
        ("soft-prediction", {"classes": 2}, ["not-a-mask"]),
        ("tiff-instances", {"classes": 2}, ["instance-ids"]),
        ("nifti-totalseg", {"classes": 2}, ["too-few-classes"]),
        ("camvid", {"preset": "camvid"}, []),
        ("nifti-msd-prostate", {"classes": 3}, []),
    ],
)
def test_real_datasets(corpus, folder, spec, expected):
    assert causes(labelscan.scan(corpus / folder, **spec)) == expected


def test_unrelated_datasets_together_are_not_instances(corpus):
    folders = [corpus / name for name in ("nifti-msd-prostate", "drive-gif", "geotiff-nlcd")]
    assert "instance-ids" not in codes(labelscan.scan(folders, 2))
