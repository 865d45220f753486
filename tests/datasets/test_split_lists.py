"""Lists divide a dataset's samples into splits, and a list that was not read is never passed over."""

import json

import pytest
from position_support import photograph, scene
from support import codes, prepared, save_image

from labelscan import scan


def save_samples(mask="d/masks/{}.png", image="d/images/{}.jpg", numbers=range(6)):
    for number in numbers:
        save_image(mask.format(number), scene(number, 3))
        save_image(image.format(number), photograph(scene(number, 3), number))


def save_lists(line="{}", header="", **lists):
    for name, numbers in lists.items():
        text = header + "".join(line.format(number) + "\r\n" for number in numbers)
        prepared(f"d/lists/{name}.txt").write_text(text)


def leaks(report):
    return [path for one in report.findings if one.code == "split-leak" for path in one.paths]


def unread_lists(report):
    return "".join(one.message for one in report.unchecked if one.code == "unread-lists")


FLAT = "d/masks/{}.png", "d/images/{}.jpg"
CASES = "d/case{}/mask.png", "d/case{}/image.jpg"


@pytest.mark.parametrize(
    ("names", "line"),
    [
        (FLAT, "{}"),
        (FLAT, "images/{0}.jpg masks/{0}.png"),
        (FLAT, ".\\images\\{}.jpg"),
        (FLAT, "{}.jpg,1"),
        (CASES, "case{}"),
        (CASES, "./case{}/"),
        (CASES, "d/case{}"),
        (CASES, "/home/ada/d/case{}"),
        (CASES, "case{},1"),
        (CASES, "{0},north,case{0}"),
        (CASES, "case{}/mask.png"),
    ],
)
def test_lists_give_splits_and_leaks(names, line):
    save_samples(*names)
    save_lists(line, train=range(4), val=[4, 5], trainval=range(6), train_fold1=[4, 5], val_fold1=[0])
    report = scan("d", 3)
    assert ([file.split for file in report.files], codes(report)) == (["train"] * 4 + ["val"] * 2, [])
    save_lists(line, val=[3, 4, 5])
    assert leaks(scan("d", 3)) == [names[0].format(3)]


def test_a_sequence_stands_for_its_frames():
    for name, numbers in {"bear": range(4), "bus": [4, 5], "cows": [6, 7]}.items():
        save_samples(f"d/Annotations/{name}/{{}}.png", f"d/JPEGImages/{name}/{{}}.jpg", numbers)
    save_lists(train=["bear", "bus"], val=["bus", "cows"])
    assert leaks(scan("d", 3)) == ["d/Annotations/bus/4.png", "d/Annotations/bus/5.png"]


@pytest.mark.parametrize("header", ["masks", "images", "d", "lists"])
def test_a_header_names_no_folder(header):
    save_samples()
    save_image("d/masks/6.png", scene(6, 3))
    save_lists(header=f"{header}\n", train=range(4), val=[4, 5])
    assert leaks(scan("d", 3)) == []


def test_a_class_beside_a_path_names_no_folder():
    save_samples("d/masks/cat/{}.png", "d/images/cat/{}.jpg", range(3))
    save_samples("d/masks/dog/{}.png", "d/images/dog/{}.jpg", range(3, 6))
    save_lists("{} cat", train=[0, 1, 98], val=[2, 99])
    assert leaks(scan("d", 3)) == []


def test_the_last_of_many_folds_is_read():
    save_samples()
    for seed in range(100):
        save_lists(**{f"train_{seed}": range(4), f"val_{seed}": [3, 4] if seed == 99 else [4, 5]})
    assert leaks(scan("d", 3)) == ["d/masks/3.png"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("lists/test.txt", "3\n".encode("utf-16"), "save it as UTF-8"),
        ("a/splits_final.json", b'[{"train": ["3"], "va', "not a list of folds"),
        ("a/splits_final.json", b'{"train": ["3"]}', "not a list of folds"),
        ("a/splits_final.json", b'[{"train": 3}]', "not a list of folds"),
    ],
)
def test_an_unreadable_list_is_named_and_hides_no_other(name, content, cause):
    save_samples()
    prepared(f"d/{name}").write_bytes(content)
    report = scan("d", 3, strict=True, allow="unread-labels")
    assert not report.ok
    assert f"d/{name}" in unread_lists(report) and cause in unread_lists(report)
    assert scan("d", 3, strict=True, allow=["unread-labels", "unread-lists"]).ok
    assert scan("d", 3, strict=True, exclude=name).ok
    prepared("d/z/splits_final.json").write_text(json.dumps([{"train": ["0", "1"], "val": ["1"]}]))
    assert leaks(scan("d", 3)) == ["d/masks/1.png"]


@pytest.mark.parametrize(
    ("here", "elsewhere"),
    [("train", "test"), ("cat", "dog"), (".", "../more")],
    ids=["withheld", "left out", "outside"],
)
def test_a_namesake_that_is_not_here_is_no_leak(here, elsewhere):
    save_samples(f"d/{here}/masks/{{}}.png", f"d/{here}/images/{{}}.jpg")
    save_lists(f"{here}/images/{{}}.jpg", train=range(4), val=[4, 5])
    save_lists(f"{elsewhere}/images/{{}}.jpg", test=range(6))
    report = scan("d", 3)
    assert leaks(report) == [] and "test" not in [file.split for file in report.files]


@pytest.mark.parametrize(("name", "classes"), [("classes", ["cat", "dog"]), ("y", ["cat", "dog"] * 3)])
def test_lists_of_classes_may_overlap(name, classes):
    save_samples("d/masks/cat/{}.png", "d/images/cat/{}.jpg", range(3))
    save_samples("d/masks/dog/{}.png", "d/images/dog/{}.jpg", range(3, 6))
    save_lists(**{f"train_{name}": classes, f"val_{name}": classes})
    assert leaks(scan("d", 3)) == []


@pytest.mark.parametrize(
    ("val", "leaked"),
    [("../valid/images", 0), ("../train/images", 3), ("../absent/images", 0), ("val.txt", 1)],
)
def test_the_splits_of_a_data_yaml(val, leaked):
    for number in range(6):
        split = "train" if number < 3 else "valid"
        save_image(f"d/{split}/images/{number}.jpg", photograph(scene(number), number))
        prepared(f"d/{split}/labels/{number}.txt").write_text(f"0 0.5 0.5 0.1 0.{number + 1}\n")
    prepared("d/val.txt").write_text("./train/images/2.jpg\n./valid/images/3.jpg\n")
    prepared("d/data.yaml").write_text(f"names: [a]\ntrain: ../train/images\nval: {val}\n")
    assert len(leaks(scan("d"))) == leaked


def test_the_first_fold_gives_the_splits():
    save_samples(numbers=range(2))
    folds = [{"train": ["0"], "val": ["1"]}, {"train": ["1"], "val": ["0"]}]
    prepared("d/splits_final.json").write_text(json.dumps(folds))
    assert [file.split for file in scan("d", 3).files] == ["train", "val"]


@pytest.mark.parametrize("folder", ["a", "z"])
def test_a_lone_list_of_every_sample_yields_to_lists_that_divide_them(folder):
    save_samples()
    save_lists(train=range(3), val=[3, 4])
    prepared(f"d/{folder}/test.txt").write_text("".join(f"{number}\n" for number in range(6)))
    assert [file.split for file in scan("d", 3).files] == ["train"] * 3 + ["val"] * 2 + [None]


def test_a_leak_shows_whatever_else_its_rows_hold():
    save_samples()
    for name, numbers in {"train": range(4), "val": [3, 4, 5]}.items():
        rows = (f"{row},{name},masks/{number}.png\n" for row, number in enumerate(numbers))
        prepared(f"d/{name}.csv").write_text(",split,mask\n" + "".join(rows))
    assert leaks(scan("d", 3)) == ["d/masks/3.png"]
