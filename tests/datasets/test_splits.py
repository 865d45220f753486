import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelscan.model.splits import folders_of, splits_of


def splits_in(paths, roots, tables=None):
    return splits_of(paths, folders_of(paths), roots, tables)


@pytest.mark.parametrize(
    ("folder", "split"),
    [
        ("train/masks", "train"),
        ("annotations/Validation", "val"),
        ("valid", "val"),
        ("labelsTr", "train"),
        ("labelsTs", "test"),
        ("trainannot", "train"),
        ("val2017", "val"),
        ("TestSet", "test"),
        ("gtCoarse/train_extra/ulm", "train"),
        ("ISIC2018_Training_GroundTruth", "train"),
        ("test_run/val", "val"),
        ("val/train_station", "val"),
        ("shards.tar::val", "val"),
        ("trainval", None),
        ("train_val", None),
        ("latest/interval/contest/trains", None),
        ("masks", None),
    ],
)
def test_folders_below_the_root(folder, split):
    assert splits_in([f"/home/test/data/{folder}/test_1.png"], ["/home/test/data"]).tolist() == [split]


@pytest.mark.parametrize(
    ("roots", "splits"),
    [
        (["/test/masks"], [None]),
        (["/tmp/test_scan0"], [None]),
        (["masks/train/"], ["train"]),
        (["/test/d/train/masks", "/test/d/val/masks", "/test/d/more/masks"], ["train", "val", None]),
        (["/home/test/a/masks", "/mnt/val/masks"], [None, "val"]),
    ],
)
def test_folders_in_the_roots(roots, splits):
    paths = [f"{root.rstrip('/')}/1.png" for root in roots]
    assert splits_in(paths, roots).tolist() == splits_in(paths, paths).tolist() == splits


def test_a_root_called_test_yields_to_the_splits_in_it():
    assert splits_in(["test/more/1.png", "test/train/1.png"], ["test"]).tolist() == [None, "train"]


def test_tables_and_archives_are_named_by_split():
    paths = ["d/instances_val2017.json", "d/labels.csv", "d/train-00000-of-00002.tfrecord", "d/train.csv"]
    assert splits_in(paths, ["d"], np.ones(4, bool)).tolist() == ["val", None, "train", "train"]
    paths = ["train.zip::1.png", "val.zip::1.png"]
    assert splits_in(paths, ["train.zip", "val.zip"]).tolist() == ["train", "val"]


@given(
    st.lists(
        st.tuples(st.sampled_from(["", "a/", "a/b/", "ab/", "/", "c/"]), st.integers(1, 200)), max_size=4
    )
)
def test_folders_of_any_run_of_paths(runs):
    folders = [folder for folder, length in runs for _ in range(length)]
    assert folders_of([f"{folder}{n}.png" for n, folder in enumerate(folders)]).tolist() == folders
