import gzip
import struct
import zlib

import numpy as np
import pytest
from packing import checksummed, counted, counts_of, encoded, example, mask, message_of, records, write
from support import blocks, codes, prepared

import labelscan
from labelscan.common.errors import UsageError


def shard(count):
    return records([example(shape=[1, 4, 4], data=[bytes(16)])] * count)


def save_labels(rows):
    with prepared("faces/faces-rxx.labels").open("wb") as file:
        np.save(file, np.array(rows, np.float32))


@pytest.mark.parametrize("name", ["a.tfrecord", "a.tfrecords.gz", "train-00000-of-00001"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_integer_feature(name, pack):
    labels = [[1], [], [-1, 2**40], [1]]
    write(f"data/{name}", pack(records(example(label=one, other=[7]) for one in labels)))
    report = labelscan.scan("data", 2, key="label")
    assert counted(report) == {f"data/{name}": {-1: 1, 1: 2, 2**40: 1}}
    assert report.files[0].shape == (4,)
    assert "record 2 (-1)" in message_of(report, "out-of-range")


def test_a_mask_feature():
    masks = [mask([0, 1]), encoded(np.stack([blocks([0, 1])] * 3, -1)), mask([1, 255])]
    report = labelscan.scan(write("a.tfrecord", records(example(mask=[one]) for one in masks)), 2, key="mask")
    assert counted(report) == {"a.tfrecord": {0: 4096, 1: 6144, 255: 2048}}
    assert "record 2 (255)" in message_of(report, "out-of-range")


def test_without_a_key_only_records_are_counted():
    report = labelscan.scan(write("a.tfrecord", records([b"anything", example(label=[9])])), 2)
    assert (report.files[0].shape, report.files[0].values, codes(report)) == ((2,), [], [])


def test_a_plain_shard_may_start_like_gzip():
    assert labelscan.scan(write("a.tfrecord", records([bytes(0x088B1F)]))).files[0].shape == (1,)


def test_keys_that_hold_no_labels():
    write("a.tfrecord", records([example(label=[1], name=[b"dog"]), example(name=[b"cat"])]))
    assert message_of(labelscan.scan("a.tfrecord", key="label"), "missing-label").endswith("record 1")
    with pytest.raises(UsageError, match="no feature 'class'; it has 'label' and 'name'"):
        labelscan.scan("a.tfrecord", key="class")
    with pytest.raises(UsageError, match="class names in place of numbers"):
        labelscan.scan("a.tfrecord", key="name")


@pytest.mark.parametrize(
    "data, says",
    [
        (shard(3)[:-1], "truncated: the file ends inside record 2"),
        (shard(1) + shard(1)[:5], "truncated: the file ends inside record 1"),
        (b"\xff" + shard(2)[1:], "the length of record 0 fails"),
        (shard(2)[:-5] + b"\xff" + shard(2)[-4:], "record 1 fails its checksum"),
        (gzip.compress(shard(3))[:-4], "truncated"),
        (checksummed(struct.pack("<Q", 1 << 39)), "over the limit"),
    ],
    ids=range(6),
)
def test_a_damaged_shard_is_unreadable(data, says):
    assert says in counts_of(write("a.tfrecord", data))


@pytest.mark.parametrize("data", [b"", gzip.compress(b"")], ids=["plain", "gzip"])
def test_an_empty_shard(data):
    write("data/a-0-of-2", shard(2))
    write("data/a-1-of-2", data)
    [finding] = labelscan.scan("data").findings
    assert (finding.code, finding.paths) == ("empty-shard", ["data/a-1-of-2"])


@pytest.mark.parametrize("name", ["data/a-{:05}-of-00004.tfrecord", "data/a.record-{}-of-4"])
@pytest.mark.parametrize("present, missing", [([0, 1, 3], 2), ([1, 2, 4], 3)])
def test_a_missing_shard(name, present, missing):
    names = [write(name.format(number), shard(1)) for number in present]
    for paths in ("data", names):
        assert message_of(labelscan.scan(paths), "count-mismatch").endswith(
            f"1 of its 4 shards: number {missing}"
        )
    assert codes(labelscan.scan(names[0])) == []
    assert codes(labelscan.scan("data", exclude="*.log")) == ["count-mismatch"]
    assert codes(labelscan.scan("data", exclude=write(name.format(missing), b""))) == []


def test_stylegan_labels_count_as_their_classes():
    for level in (2, 3):
        write(f"faces/faces-r0{level}.tfrecords", shard(4))
    save_labels(np.eye(3)[[0, 1, 2, 2]])
    report = labelscan.scan("faces", 3)
    assert (counted(report)["faces/faces-rxx.labels"], codes(report)) == ({0: 1, 1: 1, 2: 2}, [])
    save_labels([[0, 1], [0, 0], [1, 0]])
    report = labelscan.scan("faces")
    assert "4 records, but faces/faces-rxx.labels has 3 labels" in message_of(report, "count-mismatch")
    assert message_of(report, "missing-label").endswith("row 1")


def test_stylegan_attributes_are_not_classes_and_resolutions_have_no_gaps():
    save_labels([[0.5, 1], [0, 0]])
    write("faces/faces-r02.tfrecords", shard(2))
    assert codes(labelscan.scan("faces")) == []
    write("faces/faces-r04.tfrecords", shard(2))
    assert "faces-r03.tfrecords" in message_of(labelscan.scan("faces"), "count-mismatch")


def test_a_public_shard(corpus):
    objects = (corpus / "tfrecord" / "test.record").read_bytes().count(b"\n\x07raccoon")
    assert counts_of(corpus / "tfrecord", key="image/object/class/label") == {1: objects}


def test_long_and_short_lists_of_numbers_in_a_zlib_shard():
    lists = [[0], [1] * 99 + [7], [], [0, 8]]
    path = write("a.tfrecord", zlib.compress(records(example(label=one) for one in lists)))
    report = labelscan.scan(path, 2, key="label")
    assert counted(report) == {path: {0: 2, 1: 99, 7: 1, 8: 1}}
    assert "record 1 (7), record 3 (8)" in message_of(report, "out-of-range")


def test_tensorflow_datasets_keeps_class_names_beside_its_shards():
    for feature in "abc":
        write(f"data/{feature}.labels.txt", "0\n1\n")
    path = write("data/mnist-train.tfrecord-00000-of-00001", records([example(label=[7])]))
    assert counted(labelscan.scan("data", key="label")) == {path: {7: 1}}
