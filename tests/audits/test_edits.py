"""Audits notice edits in place, a narrower spec, and shards that are out of date."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import blocks, codes, prepared, run_json, save_image, save_masks

from labelscan import scan
from labelscan.api.merges import merge

UNEVEN = [0] * 8 + [1] * 4 + [2] * 3 + [3]


def nightly(path="masks", classes=4):
    return scan(path, classes, strict=True, cache="census.npz", baseline="census.npz")


@pytest.mark.parametrize(
    ("edit", "sign"),
    [
        (np.zeros_like, "wiped"),
        (lambda mask: np.uint8([0, 1, 3, 2])[mask], "renumbered"),
        (lambda mask: np.uint8([3, 3, 2, 1])[mask], "largely redrawn"),
    ],
)
def test_a_damaging_edit_fails_every_night(edit, sign):
    save_masks(UNEVEN, 6)
    assert nightly().ok
    save_image("masks/2.png", edit(blocks(UNEVEN, 2)))
    for _ in range(2):
        (finding,) = (report := nightly()).findings
        assert (report.ok, finding.code, finding.paths) == (False, "labels-changed", ["masks/2.png"])
        assert sign in finding.message


def test_a_small_edit_passes_and_is_listed():
    save_masks(UNEVEN)
    scan("masks", 4, cache="base.npz")
    (mask := blocks(UNEVEN, 1))[:3] = 2
    save_image("masks/1.png", mask)
    status, report = run_json("masks", "--classes", 4, "--strict", "--baseline", "base.npz")
    assert (status, report["changed"]) == (0, ["masks/1.png"])


def test_a_cure_is_no_damage():
    save_masks([0, 0, 255])
    scan("masks", 2, cache="census.npz")
    save_masks([0, 0, 1])
    assert nightly(classes=2).ok


@pytest.mark.parametrize(("rows", "passes"), [(900, True), (599, True), (60, False)])
def test_a_table_may_grow_but_not_be_cut_short(rows, passes):
    for count in (600, rows):
        prepared("data/train.csv").write_text("label\n" + "".join(f"{row % 4}\n" for row in range(count)))
        report = nightly("data")
    assert report.ok == passes


@pytest.mark.parametrize("then", [{"classes": 5}, {"classes": 3, "ignore": [3, 4]}, {}])
def test_a_baseline_excuses_only_what_was_a_fault_under_its_own_spec(then):
    save_masks(range(5))
    scan("masks", cache="base.npz", **then)
    assert "out-of-range" in codes(scan("masks", 3, baseline="base.npz"))


def test_a_wider_spec_keeps_old_faults_known():
    save_masks([0, 1, 2, 77])
    scan("masks", 2, cache="base.npz")
    assert scan("masks", 3, baseline="base.npz").ok


@pytest.mark.parametrize(
    "change",
    [
        lambda: save_image("masks/3.png", blocks([0, 9])),
        lambda: save_image("masks/new.png", blocks([0, 9])),
        lambda: os.remove("masks/3.png"),
        lambda: shutil.rmtree("masks"),
    ],
)
def test_a_merge_of_old_shards_fails(change, monkeypatch):
    save_masks([0, 1], 8)
    files = [str(Path(f"{index}.npz").absolute()) for index in range(2)]
    for index, file in enumerate(files):
        scan("masks", shard=(index, 2), cache=file)
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir("/")
        assert merge(files, 2).ok
    change()
    assert codes(merge(files, 2)) == ["stale-shard"]
    assert merge(files, 2, allow=["stale-shard"]).ok
