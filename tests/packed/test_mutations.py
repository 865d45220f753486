"""Each parser answers or refuses, whatever it is given."""

import gzip
import io
import random
import tarfile
from pathlib import Path

import numpy as np
import pytest
from packing import example, mask, records, save_archive, write

from labelscan.common.errors import UnreadableError, UsageError
from labelscan.counting import read
from labelscan.counting.devices import Devices
from labelscan.counting.pool import Pool
from labelscan.formats.base import Source
from labelscan.model.listing import Selection

ROUNDS = 250
MEMBERS = {f"{'long/' * 25 * number}{number}.png": mask([0, number]) for number in range(3)}
TEXTS = {
    "a.csv": b'Title\nimage,label\n"a,b",1\nb,2.0\nc,\n',
    "list.txt": b"path label\na.jpg 1\nb c.jpg 2\n",
    "yolo.txt": b"0 0.5 0.5 0.1 0.1\n12 0.5 0.5 0.1 0.1\n",
    "a.json": b'{"a":[1],"annotations":[{"category_id":1},{"segments_info":[{}]}],"categories":[{"id":1}]}',
}


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) + 1)
        pieces = [
            chance.randbytes(1),
            bytes(chance.choices(b',;"\n\r .-e019[]{}:#')),
            data[at // 2 : at],
            b"",
        ]
        data[at : at + chance.choice([0, 1, 1, 1, 4, 40])] = chance.choice(pieces)
    return bytes(data)


@pytest.fixture
def count(monkeypatch):
    """Counts a file, and fails on any error that the parser did not raise on purpose."""

    def describe_failure(error):
        if not isinstance(error, UnreadableError):
            raise error
        return str(error)

    def count(name, data, key=None):
        try:
            sources = [Source(write(name, data))]
            census = read.count_sources(sources, Selection(key=key), pool, devices)
        except UsageError:
            return None
        if census.unreadable.any():
            return None
        return len(census), sorted(zip(census.values.tolist(), census.counts.tolist(), strict=True))

    pool = Pool(1)
    devices = Devices("cpu", pool)
    monkeypatch.setattr(read, "describe_failure", describe_failure)
    yield count
    devices.close()


@pytest.mark.parametrize("name", TEXTS)
def test_text(name, count):
    chance = random.Random(name)
    answered = [bool(count(name, mutated(TEXTS[name], chance))) for _ in range(ROUNDS)]
    assert any(answered) and not all(answered)


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tar.gz", "a.tfrecord"])
def test_damage_is_refused_or_changes_nothing(name, count):
    key = "label" if name == "a.tfrecord" else None
    if key:
        write(name, records(example(label=[number]) for number in range(3)))
    else:
        save_archive(
            name.removesuffix(".gz"), MEMBERS, **({"format": tarfile.GNU_FORMAT} if "tar" in name else {})
        )
    data = Path(name.removesuffix(".gz")).read_bytes()
    data = gzip.compress(data, mtime=0) if name.endswith(".gz") else data
    sound, chance = count(name, data, key), random.Random(name)
    assert sound
    for _ in range(ROUNDS):
        damaged = bytearray(data)
        damaged[chance.randrange(len(data.rstrip(b"\0")))] ^= 1 << chance.randrange(8)
        found = count(name, bytes(damaged), key)
        assert found is None or found == sound


def test_tar_headers_past_their_checksum(count):
    save_archive("a.tar", MEMBERS, format=tarfile.PAX_FORMAT)
    data, chance = Path("a.tar").read_bytes(), random.Random(0)
    starts = [at for at in range(0, len(data), 512) if data[at + 257 : at + 262] == b"ustar"]
    answered = []
    for _ in range(ROUNDS):
        damaged, start = bytearray(data), chance.choice(starts)
        damaged[start + chance.choice([0, 124, 130, 134, 156, 345, *range(512, 522)])] = chance.choice(
            b"\0\x80\xff01279xLKS ="
        )
        damaged[start + 148 : start + 156] = b" " * 8
        damaged[start + 148 : start + 155] = b"%06o\0" % sum(damaged[start : start + 512])
        answered.append(bool(count("a.tar", bytes(damaged))))
    assert any(answered) and not all(answered)


@pytest.mark.parametrize("key", ["label", "mask"])
def test_records_past_their_checksums(key, count):
    payload, chance = example(label=[1, 300], mask=[mask([0])]), random.Random(key)
    answered = [
        bool(count("a.tfrecord", records([payload, mutated(payload, chance)]), key)) for _ in range(ROUNDS)
    ]
    assert any(answered) and not all(answered)


def test_stylegan_rows(count):
    file, chance = io.BytesIO(), random.Random(0)
    np.save(file, np.eye(3, dtype=np.float32))
    header, rows = file.getvalue()[:128], file.getvalue()[128:]
    answered = [bool(count("a-rxx.labels", header + mutated(rows, chance))) for _ in range(ROUNDS)]
    assert any(answered) and not all(answered)
