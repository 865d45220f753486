import os
import shutil
import zipfile
from pathlib import Path

import pytest
from audit_support import about_the_data, as_json, paths_by_code
from PIL import Image
from support import blocks, run_json, save_image, save_masks

from labelscan import UsageError, scan
from labelscan.api.merges import merge
from labelscan.counting import cluster


def scan_shards(count, root="masks", name="shard", **options):
    for index in range(count):
        scan(root, shard=(index, count), cache=f"{name}{index}.npz", **options)
    return [f"{name}{index}.npz" for index in range(count)]


def test_hash_is_fixed_for_ever():
    save_masks([0, 1], 8, "masks/a/{}.png")
    shards = [[Path(file.path).stem for file in scan("masks", shard=f"{i}/3").files] for i in range(3)]
    assert shards == [["1", "3", "5", "7"], ["0", "2", "6"], ["4"]]


@pytest.mark.parametrize("count", [1, 3, 12])
def test_merge_equals_one_scan(count):
    save_masks([0, 1], 3, "data/masks/train/{}.png")
    save_masks([0, 255], 3, "data/masks/val/v{}.png")
    save_masks([0, 200], 4, "data/images/train/{}.png")
    save_image("data/images/val/v0.png", blocks([0, 200], side=32))
    for name in ("empty.png", ".DS_Store", "notes.md"):
        Path("data/masks", name).touch()
    os.symlink("nowhere.png", "data/masks/link.png")
    expected = as_json(scan("data", 3))
    assert {"missing-mask", "shape-mismatch", "unreadable"} <= {one["code"] for one in expected["findings"]}

    files = scan_shards(count, "data")
    assert as_json(merge(files[::-1], 3)) == expected
    shutil.rmtree("data")
    assert as_json(merge(files, 3))["files"] == expected["files"]


def test_merge_of_archives_equals_one_scan():
    save_masks([0, 1, 7], 4, "loose/{}.png")
    os.mkdir("masks")
    for number in range(4):
        with zipfile.ZipFile(f"masks/{number}.zip", "w") as archive:
            archive.write(f"loose/{number}.png", "a.png")
            archive.writestr("notes.md", "not a mask")
    assert as_json(merge(scan_shards(5), 2)) == as_json(scan("masks", 2))


def test_ties_are_broken_as_in_one_scan():
    for number in range(6):
        mask = Image.fromarray(blocks([0, 1]))
        mask.putpalette([0, 0, 0, 40 * number, 9, 9])
        save_image(f"masks/{number}.png", mask)
    expected = as_json(scan("masks", 2))
    assert "mixed-encoding" in {one["code"] for one in expected["findings"]}
    for count in (2, 3):
        assert as_json(merge(scan_shards(count), 2)) == expected


def test_one_shard_draws_no_conclusions_about_the_whole():
    save_masks([0, 1], 3)
    save_masks([0, 200], 3, "images/{}.png")
    reports = [scan("masks", 3, images="images", shard=(index, 8)) for index in range(8)]
    assert all(report.findings == [] for report in reports)
    assert sum(report.summary.files for report in reports) == 3
    assert all(str(report) for report in reports)


def test_machines_may_mount_the_share_in_different_places():
    save_masks([0, 5], 8)
    os.symlink("nowhere.png", "masks/link.png")
    scan("masks", shard="0/2", cache="0.npz")
    os.rename("masks", "elsewhere")
    scan("elsewhere", shard="1/2", cache="1.npz")
    os.rename("elsewhere", "masks")
    assert as_json(merge(["1.npz", "0.npz"], 2)) == as_json(scan("masks", 2))


def test_merge_refuses_anything_but_each_shard_once():
    save_masks([0, 1], 6)
    zero, one, two = scan_shards(3)
    save_masks([0, 2], 6, "other/{}.png")
    scan("other", shard="2/3", cache="other.npz")
    scan("masks", shard="2/3", cache="narrow.npz", glob="[0-4].png")
    scan("masks", shard="2/4", cache="four.npz")
    os.remove("masks/5.png")
    scan("masks", shard="2/3", cache="half.npz")
    Path("cut.npz").write_bytes(Path(two).read_bytes()[:-50])
    for files, cause in [
        ([zero, two], "shard 1 of 3 is missing"),
        ([zero, one, one, two], "shard 1/3 is repeated"),
        ([zero, one, "other.npz"], "different datasets"),
        ([zero, one, "narrow.npz"], "different --glob"),
        ([zero, one, "four.npz"], "different splits"),
        ([zero, one, "half.npz"], "different lists of files"),
        ([zero, one, "cut.npz"], "damaged"),
        ([zero, one, "absent.npz"], "No such file"),
    ]:
        with pytest.raises(UsageError, match=cause):
            merge(files, 2)
    with pytest.raises(UsageError, match="one of the shards"):
        merge([zero, one, two], 2, cache=one)


def test_merge_refuses_a_shard_whose_rerun_died(monkeypatch):
    save_masks([0, 1], 6)
    files = scan_shards(2)
    save_masks([0, 9], 6)

    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(cluster, "count_files", die)
        scan("masks", shard="1/2", cache=files[1])
    with pytest.raises(UsageError, match="did not finish"):
        merge(files, 2)
    with pytest.raises(UsageError, match="checkpoint"):
        merge([files[0], files[1] + "~partial"], 2)
    assert merge(scan_shards(2), 2).summary.files_out_of_range == 6


def test_merged_census_is_a_cache_and_a_baseline(counted):
    save_masks([0, 1, 9], 8)
    merge(scan_shards(3), 2, cache="whole.npz")
    counted.clear()
    assert scan("masks", 2, cache="whole.npz", baseline="whole.npz").ok
    assert counted == []

    os.remove("masks/0.png")
    vanished = {"files-vanished": ["masks/0.png"]}
    assert paths_by_code(merge(scan_shards(3), 2, baseline="whole.npz").findings) == vanished
    alone = [scan("masks", 2, shard=(index, 3), baseline="whole.npz").findings for index in range(3)]
    assert [paths_by_code(findings) for findings in alone if findings] == [vanished]


@pytest.mark.parametrize("shard", ["2/2", "1/0", "-1/2", "1", "a/b", "", "1/2/3", "0/99999999999"])
def test_bad_shard_is_refused(shard):
    save_masks([0, 1], 1)
    with pytest.raises(UsageError, match="I/N"):
        scan("masks", shard=shard)


def test_command_line():
    save_masks([0, 255], 6)
    for index in range(2):
        run_json("masks", "--shard", f"{index}/2", "--cache", f"shards/{index}.npz")
    status, merged = run_json("merge", "shards/0.npz", "shards/1.npz", "--classes", 2)
    assert (status, about_the_data(merged)) == (1, as_json(scan("masks", 2)))
    assert merged["decoders"] == {"gpu": 0, "native": 0, "general": 0, "cache": 6}
