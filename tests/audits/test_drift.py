"""Censuses are made up here, since each claim is about hundreds of batches."""

import numpy as np
import pytest
from PIL import Image
from support import blocks, codes, save_image, save_masks

from labelscan import scan
from labelscan.checks.changes.drift import drift
from labelscan.model.census import Census, Sample
from labelscan.model.spec import Spec
from labelscan.model.traits import Header, Traits
from labelscan.model.values import Counts
from labelscan.results.evidence import BaselineDiff, Evidence

PNG = Traits("png", "uint8")


def streets(random):
    """19 classes of very unequal size, the small ones often absent."""
    typical = np.array([37, 6, 23, 0.7, 0.9, 1.2, 0.2, 0.6, 16, 1.2, 4, 1.2, 0.1, 7, 0.3, 0.2, 0.2, 0.1, 0.4])
    return random.dirichlet(typical / 4)


def objects(random):
    """A background, and one or two of 20 objects."""
    shares = np.zeros(21)
    shares[random.choice(np.arange(1, 21), random.integers(1, 3))] = random.uniform(0.02, 0.45)
    return np.r_[1 - shares.sum(), shares[1:]]


def organs(random):
    """Three small structures in a vast background."""
    shares = np.array([0.02, 0.004, 0.001]) * random.lognormal(0, 0.4, 3)
    return np.r_[1 - shares.sum(), shares]


def scenes(random):
    """A few of 150 classes, with a long tail."""
    weights, shares = 1 / np.random.default_rng(0).permutation(np.arange(1, 151)), np.zeros(150)
    shares[random.choice(150, 8, False, weights / weights.sum())] = random.dirichlet(np.ones(8))
    return shares


def halves(random):
    share = random.uniform(0.1, 0.9)
    return np.array([share, 1 - share])


def instances(random):
    return random.dirichlet(np.ones(random.geometric(0.1) + 1))


def sample(shares, shape=(1000, 1000)):
    counts = np.rint(shares * 10**6).astype(np.int64)
    values = np.flatnonzero(counts)
    return Sample("", Header(shape, PNG), Counts(np.zeros(len(values), np.uint8), values, counts[values]))


def drift_of(old, new):
    is_new = np.arange(len(old) + len(new)) >= len(old)
    return drift.run(
        Evidence(
            Census.of(old + new), Spec(), changes=BaselineDiff(is_new, ~is_new, ~is_new, Census.of([]), [])
        )
    )


@pytest.mark.parametrize("kind", [streets, objects, organs, scenes, halves, instances])
def test_ordinary_batches_pass(kind):
    random = np.random.default_rng(1)
    old = [sample(kind(random)) for _ in range(400)]
    for old_files, new_files in [(400, 1), (400, 3), (400, 30), (400, 200), (30, 10), (12, 60)] * 5:
        finding = drift_of(old[:old_files], [sample(kind(random)) for _ in range(new_files)])
        assert finding is None, (old_files, new_files, finding.message)


@pytest.mark.parametrize(
    ("kind", "first", "files"),
    [(streets, 0, 3), (streets, 1, 5), (objects, 0, 5), (organs, 0, 1), (organs, 1, 5), (scenes, 0, 50)],
)
@pytest.mark.parametrize("step", [1, -1])
def test_shift_by_one_is_caught_without_any_new_value(kind, first, files, step):
    random = np.random.default_rng(2)
    old = [sample(kind(random)) for _ in range(400)]
    for _ in range(5):
        batch = [kind(random) for _ in range(files)]
        shifted = [sample(np.r_[shares[:first], np.roll(shares[first:], step)]) for shares in batch]
        assert "shifted by one" in drift_of(old, shifted).message


def test_shift_among_many_classes_shows_in_a_small_baseline():
    random = np.random.default_rng(4)
    for step in (1, -1) * 5:
        old = [sample(scenes(random)) for _ in range(20)]
        shifted = [sample(np.roll(scenes(random), step)) for _ in range(5)]
        assert "shifted by one" in drift_of(old, shifted).message


def test_a_class_that_a_small_baseline_happened_to_miss_passes():
    old = [sample(np.array([0.9, 0.1 * (number < 4), 0])) for number in range(20)]
    assert drift_of(old, [*old[:4], sample(np.array([0.9, 0, 0.001]))]) is None


def test_a_value_in_every_new_file_stands_out_among_rare_classes():
    random = np.random.default_rng(5)
    old = [sample(scenes(random)) for _ in range(20)]
    assert "new values" in drift_of(old, [sample(np.r_[scenes(random), 0.001]) for _ in range(5)]).message


def test_a_rewritten_old_file_does_not_excuse_new_ones():
    save_masks([0, 1, 2], 12)
    scan("masks", cache="base.npz")
    for name in ("0", "new"):
        save_image(f"masks/{name}.png", blocks([0, 1, 2] * 20 + [3]))
    assert "new values 3" in scan("masks", 4, baseline="base.npz").findings[0].message


def test_sizes_that_vary_anyway_pass_until_they_jump():
    random = np.random.default_rng(3)

    def photographs(files, scale):
        shapes = [tuple((random.integers(300, 500, 2) * scale).tolist()) for _ in range(files)]
        return [sample(halves(random), shape) for shape in shapes]

    old = photographs(200, 1)
    assert drift_of(old, photographs(50, 1)) is None
    assert "sizes such as" in drift_of(old, photographs(50, 3)).message


@pytest.mark.parametrize(
    ("pixels", "sign"),
    [
        (blocks([0, 0, 0, 1, 2]), None),
        (blocks([1, 1, 1, 2, 0]), "shifted by one"),
        (blocks([0, 0, 0, 1, 2] * 12 + [3]), "new values 3"),
        (blocks([0, 0, 0, 1, 2], side=32), "size 32 x 32, not 64 x 64"),
        (blocks([0, 0, 0, 1, 2], dtype=np.uint16), "encoding uint16 png, not uint8 png"),
        (Image.fromarray(blocks([0, 0, 0, 1, 2])).convert("P"), "encoding uint8 palette png"),
    ],
)
def test_new_files_on_disk(pixels, sign):
    save_masks([0, 0, 0, 1, 2], 12)
    scan("masks", cache="base.npz")
    for name in "ab":
        save_image(f"masks/new/{name}.png", pixels)
    report = scan("masks", 4, baseline="base.npz")
    assert report.ok and ("drift" in codes(report)) == bool(sign)
    if sign:
        finding = report.findings[codes(report).index("drift")]
        assert sign in finding.message and finding.paths == ["masks/new/a.png", "masks/new/b.png"]
