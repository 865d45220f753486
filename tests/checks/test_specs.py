"""Presets, spec files and --reduce-zero-label."""

from pathlib import Path

import numpy as np
import pytest
from support import blocks, save_masks

import labelscan
from labelscan.presets import preset_mapping, resolve_spec
from labelscan.presets.datasets import PRESETS


def read(name, text):
    Path(name).write_bytes(text.encode())
    return resolve_spec(spec_file=name)


def test_presets_have_the_published_class_counts():
    counts = {name: preset.classes for name, preset in PRESETS.items()}
    assert counts == {
        "cityscapes": 19, "voc": 21, "ade20k": 150, "coco-stuff": 171, "camvid": 11,
        "loveda": 7, "isprs": 6, "brats2021": 4, "brats2023": 4, "brats2024": 5,
    }  # fmt: skip


@pytest.mark.parametrize("preset", PRESETS.values(), ids=PRESETS)
def test_a_conversion_reaches_every_class_and_nothing_out_of_range(preset):
    for mapping in filter(None, (preset.raw, preset.colours)):
        assert set(mapping.values()) - set(preset.ignore) == set(range(preset.classes))


@pytest.mark.parametrize(
    ("preset", "raw", "name"),
    [
        ("Cityscapes", 26, "car"),
        ("cityscapes", "#4682b4", "sky"),
        ("pascal_voc", "#c08080", "person"),
        ("ADE20K", 150, "flag"),
        ("cocostuff", 91, "banner"),
        ("vaihingen", "#ffff00", "car"),
        ("brats-2019", 4, "enhancing tumour"),
    ],
)
def test_raw_labels_lead_to_their_classes(preset, raw, name):
    assert resolve_spec(preset=preset).names[preset_mapping(preset)[raw]] == name


def test_arguments_adjust_a_preset():
    spec = resolve_spec(20, -1, "cityscapes")
    assert (spec.classes, spec.ignore) == (20, (-1, 255))


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({"preset": "brats"}, "edition"),
        ({"preset": "kitti"}, "choose from cityscapes"),
        ({"preset": "voc", "spec_file": "names.txt"}, "one of them"),
        ({"spec_file": "absent.json"}, "No such file"),
    ],
)
def test_bad_requests_are_refused(arguments, says):
    with pytest.raises(labelscan.UsageError, match=says):
        resolve_spec(**arguments)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("dataset.json", '{"labels": {"background": 0, "no": "1", "red car": 2}}'),
        ("dataset.json", '{"labels": {"background": 0, "no": [1, 2], "red car": [2]}}'),
        ("dataset.json", '\ufeff{"labels": {"0": "background", "2": "red car", "1": "no"}}'),
        ("id2label.json", '{"0": "background", "1": "no", "2": "red car"}'),
        ("id2label.json", '{"1": "background", "5": "no", "9": "red car"}'),
        ("label2id.json", '{"background": 0, "no": 1, "red car": 2}'),
        ("config.json", '{"depths": [2], "id2label": {"0": "background", "1": "no", "2": "red car"}}'),
        ("names.json", '["background", "no", "red car"]'),
        ("data.yaml", "nc: 3\nnames: [background, no, red car]\n"),
        ("data.YML", "names:\n  0: background\n  1: no\n  2: red car\n"),
        (
            "labelmap.txt",
            "# label:color_rgb:parts:actions\nbackground:0,0,0::\n\nno:::\nred car:9,9,9:a,b:\n",
        ),
        ("obj.names", "background\r\nno\r\n\r\nred car"),
        ("names.txt", "background, no, red car\n"),
        ("names.txt", "My classes\n0: background\n1: no\n2: red car\n"),
        ("names.txt", "background=0\nno=1\nred car=2\n"),
        ("names.csv", 'Classes;\nName;ID\nbackground;0\n;\nno;1,0\n"red car";2\n'),
        ("class_dict.csv", "name, r, g, b\nbackground, 0, 0, 0\nno, 0, 9, 0\nred car, 255, 0, 0\n"),
    ],
)
def test_every_form_gives_the_same_classes(name, text):
    spec = read(name, text)
    assert (spec.classes, spec.ignore, spec.names) == (3, (), {0: "background", 1: "no", 2: "red car"})


@pytest.mark.parametrize(
    ("name", "text", "ignore"),
    [
        ("dataset.json", '{"labels": {"background": 0, "liver": 1, "ignore": 2}}', (2,)),
        ("id2label.json", '{"0": "a", "1": "b", "255": "void"}', (255,)),
        ("data.yaml", "nc: 2\nmasks_dir: masks\n", (255,)),
        ("labels.txt", "__ignore__\n_background_\ncat\n", (-1, 255)),
    ],
)
def test_a_declared_void_is_ignored_and_is_no_class(name, text, ignore):
    spec = read(name, text)
    assert (spec.classes, spec.ignore) == (2, ignore)


@pytest.mark.parametrize(
    ("name", "text", "says"),
    [
        ("dataset.json", '{"labels": {"background": 0, "tumour": 4}}', "1 is missing"),
        ("id2label.json", '{"0": "a", "0": "b"}', "listed twice"),
        ("a.json", '{"0": "a",}', "line 1"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", '{"numTraining": 3, "name": "x"}', "expected"),
        ("a.json", '{"numTraining": 3}', "expected"),
        ("data.yaml", "nc: 3\nnames: [a, b]\n", "nc is 3"),
        ("data.yaml", "nc: 2\nlabel_mapping: {7: 0}\n", "label_mapping"),
        ("labelmap.txt", "a:0,0,0::\nb:0,0,0::\n", "colour of an earlier"),
        ("labelmap.txt", "a:0,0,300::\n", "name:R,G,B"),
        ("names.txt", "Classes\nroad\ncar\n", "title or class 0"),
        ("names.txt", "Street scenes\n\nroad\ncar\n", "title or class 0"),
        ("colours.txt", "0 0 0 void\n64 128 64 animal\n", "expected a name"),
        ("colours.csv", "void,0,0,0\nanimal,64,128,64\n", "several columns"),
        ("names.txt", "\n", "no classes"),
    ],
    ids=lambda value: value[:20],
)
def test_an_unclear_file_is_refused_with_the_cause(name, text, says):
    with pytest.raises(labelscan.UsageError, match=says):
        read(name, text)


@pytest.mark.parametrize("ignore", [[], [9]])
def test_reduced_labels_are_judged_as_the_loader_yields_them(ignore):
    stored = [0, 1, 3, 4, 9, 10, 254, 255]
    save_masks(stored, 1)
    loaded = blocks(stored).astype(int)
    loaded = np.where(np.isin(loaded, [0, 255]), 255, loaded - 1)
    report = labelscan.scan("masks", 3, ignore=ignore, reduce_zero_label=True)
    assert report.summary.out_of_range == np.count_nonzero(~np.isin(loaded, [0, 1, 2, 255, *ignore]))
    assert report.files[0].values == stored
