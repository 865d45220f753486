from pathlib import Path

import pytest
from packing import counted, message_of, write
from support import codes

import labelscan
from labelscan.common.errors import UsageError


def scan(files, paths="data", **options):
    for file in files.split():
        write(f"data/{file}", b"")
    return labelscan.scan(paths, preset="imagefolder", **options)


def test_ids_follow_the_sorted_folder_names():
    report = scan("2/a.jpg 10/deep/b.PNG 10/notes.txt Zebra/c.jpg loose.jpg")
    assert counted(report) == {
        "data/10/deep/b.PNG": {0: 1},
        "data/2/a.jpg": {1: 1},
        "data/Zebra/c.jpg": {2: 1},
    }
    assert (report.summary.skipped, codes(report)) == (2, [])


def test_equal_splits_are_clean_and_an_unlabelled_split_is_skipped():
    report = scan("train/a/0.jpg train/b/0.jpg val/a/0.jpg val/b/0.jpg test/0.jpg")
    assert (report.summary.files, report.summary.skipped, codes(report)) == (4, 1, [])


@pytest.mark.parametrize("paths", ["data", ["data/Train", "data/valid"]])
def test_a_class_that_a_split_lacks_shifts_the_later_ids(paths):
    report = scan("Train/ant/0.jpg Train/bee/0.jpg Train/cow/0.jpg valid/ant/0.jpg valid/cow/0.jpg", paths)
    assert "'cow' is class 2 in data/Train/cow and 1 in data/valid/cow" in message_of(
        report, "inconsistent-ids"
    )


def test_lacking_the_last_class_shifts_nothing():
    assert scan("train/a/0.jpg train/b/0.jpg val/a/0.jpg").ok


def test_a_vehicle_called_train_is_a_class():
    assert scan("bus/0.jpg train/0.jpg").summary.files == 2


def test_an_empty_class_folder_takes_an_id():
    Path("data/a").mkdir(parents=True)
    report = scan("b/0.jpg")
    assert counted(report)["data/b/0.jpg"] == {1: 1}
    assert message_of(report, "empty-shard") == "data/a has no images"


def test_more_folders_than_classes():
    assert scan("a/0.jpg b/0.jpg c/0.jpg", classes=2).summary.out_of_range == 1


def test_a_flat_folder_is_refused():
    with pytest.raises(UsageError, match="no images inside class folders"):
        scan("0.jpg 1.jpg")
