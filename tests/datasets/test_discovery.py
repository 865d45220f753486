import errno
import json
import os
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import codes, prepared, run, save_masks

import labelscan
from labelscan import _cpu
from labelscan.common.errors import UsageError
from labelscan.common.patterns import Patterns
from labelscan.counting.laying_out import lay_out
from labelscan.model.layout import Selection

FILES = [
    "d/a.png",
    "d/b.PNG",
    "d/c.tif",
    "d/old/a.png",
    "d/train/a.png",
    "d/train/x/[1].png",
    "d/train/x/b.Tif",
]


def touch(*paths):
    for path in paths:
        prepared(path).touch()


def found(*roots, glob=(), exclude=()):
    return lay_out(roots, Selection(tuple(glob), tuple(exclude))).files


@pytest.mark.parametrize(
    ("pattern", "rows"),
    [
        ("*.png", [0, 1, 3, 4, 5]),
        ("*.TIF", [2, 6]),
        ("a.png", [0, 3, 4]),
        ("/a.png", [0]),
        ("./a.png", [0]),
        ("d/*.png", [0, 1]),
        ("./d/train/a.png", [4]),
        ("train/*.png", [4]),
        ("train/**", [4, 5, 6]),
        ("train/", [4, 5, 6]),
        ("train/**/*.png", [4, 5]),
        ("**/**/x/*", [5, 6]),
        ("[!a].*", [1, 2, 6]),
        ("[^a].*", [1, 2, 6]),
        ("[[]1].png", [5]),
        ("?.[pP][nN][gG]", [0, 1, 3, 4]),
    ],
)
def test_glob_takes_what_exclude_leaves_out(pattern, rows):
    touch(*FILES)
    chosen = [FILES[row] for row in rows]
    assert found("d", glob=[pattern]) == chosen
    assert found("d", exclude=[pattern]) == [path for path in FILES if path not in chosen]


@given(st.text("ab*?[]!-", max_size=7), st.text("ab[]!-", min_size=1, max_size=6))
def test_a_pattern_for_one_name_agrees_with_fnmatch(pattern, name):
    try:
        patterns = Patterns([pattern])
    except UsageError:
        assert "-" in pattern  # A range that runs backwards
    else:
        assert bool(patterns.select("", [name])) == fnmatchcase(name, pattern)


def test_exclude_prunes_folders_and_filters_named_files():
    touch(*FILES)
    assert found("d", exclude=["train", "o*"]) == FILES[:3]
    assert found(*FILES, exclude=["train/a.png", "*.tif"], glob=["?.*"]) == [FILES[0], FILES[1], FILES[3]]


def test_a_glob_or_a_name_needs_no_known_suffix():
    touch("d/a.mask", "d/b.png")
    assert found("d") == ["d/b.png"]
    assert found("d", glob=["*.mask"]) == found("d/a.mask") == ["d/a.mask"]


def test_hidden_paths_are_named_but_not_scanned():
    touch(
        "d/a.png",
        "d/-b.png",
        "d/._a.png",
        "d/.cache/a.png",
        "d/__MACOSX/a.png",
        "d/.git/a.png",
        "d/.labelscan/a.png",
    )
    layout = lay_out(["d"], Selection())
    assert layout.files == ["d/-b.png", "d/a.png"]
    assert sorted(layout.strays) == ["d/._a.png", "d/.cache", "d/__MACOSX"]
    assert found("d/.cache") == ["d/.cache/a.png"]
    assert lay_out(["d"], Selection(exclude=(".*", "__MACOSX"))).strays == []


def test_links_are_followed_once_and_never_in_circles():
    touch("d/real/a.png", "elsewhere/b.png", "unrelated.png")
    for link, target in (("alias", "real"), ("out", "../elsewhere"), ("real/loop", ".."), ("up", "..")):
        Path("d", link).symlink_to(target)
    Path("d/c.png").symlink_to("real/a.png")
    layout = lay_out(["d"], Selection())
    assert layout.files == ["d/c.png", "d/out/b.png", "d/real/a.png"]
    assert [*layout.skipped.values()] == [["d/alias", "d/alias/loop", "d/real/loop", "d/up"]]
    assert found("d", glob=["alias/*.png"]) == ["d/alias/a.png"]


def test_broken_links_are_unreadable():
    save_masks([0, 1], 1)
    Path("masks/gone.png").symlink_to("nowhere.png")
    Path("masks/self.png").symlink_to("self.png")
    report = labelscan.scan("masks", 2)
    assert codes(report) == ["unreadable"]
    assert [file.error and file.error[:10] for file in report.files] == [None, "a dangling", "the link c"]
    assert labelscan.scan("masks", 2, glob="0.png").ok
    assert labelscan.scan(["masks/0.png", "masks/gone.png"], 2).summary.unreadable == 1


def test_a_folder_that_cannot_be_listed_is_unreadable(monkeypatch):
    """Permissions do not bind root, so the refusal is staged."""
    save_masks([0, 1], 2)
    save_masks([0, 1], 2, "masks/private/{}.png")
    list_folder = _cpu.list_folder

    def refuse(path):
        if path.endswith("private"):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        return list_folder(path)

    monkeypatch.setattr(_cpu, "list_folder", refuse)
    report = labelscan.scan("masks", 2)
    assert (report.files[2].path, report.files[2].error) == (
        "masks/private",
        "the folder cannot be listed: Permission denied",
    )
    assert not report.ok
    with pytest.raises(UsageError, match="Permission denied"):
        labelscan.scan("masks/private", 2)


@pytest.mark.parametrize("other", ["d", "./d/", "d/masks", "d/../d/masks/1.png", "link"])
@pytest.mark.parametrize("step", [1, -1])
def test_overlapping_roots_count_a_file_once(other, step):
    touch("d/masks/1.png", "d/masks/2.png", "d/images/1.png", "d/images/2.png")
    Path("link").symlink_to("d/masks")
    files = found(*["d", other][::step])
    assert sorted(map(os.path.realpath, files)) == [os.path.realpath(f"d/masks/{n}.png") for n in (1, 2)]


@pytest.mark.posix("Windows has no names that are not text")
def test_odd_names_are_kept_and_sorted():
    names = sorted(["a\n.png", "é.png", os.fsdecode(b"\xff.png"), "\U0001f600.png", "a b.png", "a.png"])
    for name in names:
        save_masks([0, 1], 1, f"d/masks/{name}")
        save_masks([0, 1], 1, f"d/images/{name}")
    report = labelscan.scan("d", 2)
    assert [file.path for file in report.files] == [f"d/masks/{name}" for name in names]
    assert codes(report) == []


@pytest.mark.parametrize(
    ("arguments", "says"),
    [(["d"], "hidden"), (["d", "--glob", "*.tif"], "--glob"), (["missing"], "missing: ")],
)
def test_no_label_files_is_never_clean(arguments, says):
    touch("d/README.md", "d/.a.png")
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert says in done.stderr


def describe(folder, labels):
    prepared(f"{folder}/dataset.json").write_text(json.dumps({"labels": labels}))


@pytest.mark.parametrize("root", [".", "raw", "raw/Liver/", "raw/Liver/labelsTr"])
def test_dataset_json_gives_the_classes(root):
    save_masks([0, 1, 2], 2, "raw/Liver/labelsTr/{}.png")
    describe("raw/Liver", {"background": 0, "liver": 1})
    report = labelscan.scan(root)
    assert report.summary.files_out_of_range == 2
    assert labelscan.scan(root, 3).ok


def test_dataset_json_must_describe_all_the_labels():
    for name in ("Liver", "Lung"):
        save_masks([0, 1], 1, f"raw/{name}/labelsTr/{{}}.png")
    describe("raw/Liver", {"background": 0})
    layout = lay_out(["raw"], Selection())
    assert layout.spec_file is None
    assert "Did not use raw/Liver/dataset.json" in layout.notes[-1]
    describe("raw/Lung", [["0.png", 3]])  # As StyleGAN writes it
    assert lay_out(["raw/Lung"], Selection()).spec_file is None


def test_glob_keeps_dataset_json():
    save_masks([0, 1], 1, "Liver/labelsTr/{}.png")
    describe("Liver", {"background": 0, "liver": 1})
    assert lay_out(["Liver"], Selection(glob=("labelsTr/*.png",))).spec_file == "Liver/dataset.json"


def test_yolo_labels_take_data_yaml():
    touch("d/labels/1.txt", "d/images/1.jpg")
    Path("d/data.yaml").write_text("names: [cat, dog]\n")
    assert lay_out(["d"], Selection()).spec_file == "d/data.yaml"


def test_own_files_are_neither_labels_nor_strays():
    touch("d/a.png", "d/census.npz", "d/.census.npz")
    own = tuple(map(os.path.realpath, ("d/census.npz", "d/.census.npz")))
    layout = lay_out(["d"], Selection(own_files=own))
    assert (layout.files, layout.skipped_count) == (["d/a.png"], 0)


def test_labels_behind_a_link_count_even_where_their_real_folder_is_skipped():
    save_masks([0, 1], 2, "d/masks/train/{}.png")
    save_masks([0, 7], 2, "d/results/{}.png")
    for name in ("val", "val_again"):
        Path("d/masks", name).symlink_to("../results")
    report = labelscan.scan("d", 2)
    assert (report.summary.files, report.summary.files_out_of_range) == (4, 2)


@pytest.mark.parametrize("glob", [[], ["*.png"]])
@pytest.mark.parametrize("step", [1, -1])
def test_a_root_is_scanned_even_where_another_excludes_it(step, glob):
    touch("d/masks/1.png", "d/masks/val/2.png", "d/masks/val/val/3.png")
    assert found(*["d", "d/masks/val"][::step], glob=glob, exclude=["val"]) == [
        "d/masks/1.png",
        "d/masks/val/2.png",
    ]
