"""The native counter against NumPy."""

import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from png_writer import expected_counts

from labelscan import _cpu
from labelscan.model.counter import LabelCounter
from labelscan.model.values import Other

WIDE_TYPES = ["u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
DTYPES = [
    "?",
    "u1",
    "i1",
    *(order + kind for order in "<>" for kind in ["u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]),
]


def counted(*blocks):
    counter = LabelCounter()
    for block in blocks:
        counter.add(block)
    return counter.counts()


def test_the_forced_code_path_is_the_one_in_use():
    assert _cpu.SIMD == os.environ.get("LABELSCAN_SIMD", _cpu.SIMD) in ("avx2", "portable")


@settings(max_examples=300)
@given(st.data(), st.sampled_from(DTYPES), st.sampled_from([2, 5, 200]), st.integers(0, 2**32 - 1))
def test_every_dtype(data, dtype, longest_run, seed):
    pool = data.draw(arrays(dtype, st.integers(1, 8)))
    random = np.random.default_rng(seed)
    labels = random.choice(pool, 150).repeat(random.integers(1, longest_run, 150)).astype(dtype)
    cut = data.draw(st.integers(0, len(labels)))

    found = counted(labels[:cut], labels[cut:])

    with np.errstate(invalid="ignore"):
        values, counts = np.unique(labels.astype(labels.dtype.newbyteorder("=")), return_counts=True)
    assert [one if one == one else "nan" for one in found.decoded()] == [
        one if one == one else "nan" for one in values.tolist()
    ]
    assert found.counts.tolist() == counts.tolist()
    bits = labels.view(f"u{labels.itemsize}")
    assert found.runs == 1 + np.count_nonzero(bits[1:] != bits[:-1])


def test_any_layout():
    volume = np.random.default_rng(0).integers(0, 9, (20, 30, 40)).astype(">i2")
    for view in (volume.T, volume[::-1, 3::2], volume[:, :, 5], np.broadcast_to(volume[0, 0], (7, 40))):
        found = counted(view)
        assert (found.decoded(), found.counts.tolist()) == expected_counts(view.ravel())


def test_any_nonzero_byte_is_true():
    found = counted(np.array([0, 1, 255], np.uint8).view(bool))
    assert (found.decoded(), found.counts.tolist()) == ([0, 1], [1, 2])


@pytest.mark.parametrize("pieces", [1, 7])
def test_past_the_limit_the_lowest_whole_values_stay_exact(pieces):
    labels = np.random.default_rng(0).permutation(np.arange(-1000, 499_000).repeat(2))
    total = LabelCounter()
    for piece in np.array_split(labels, pieces):
        part = LabelCounter()
        part.add(piece)
        total.merge(part)

    found = total.counts()

    assert found.decoded() == list(range(-1000, 64_536))
    assert set(found.counts.tolist()) == {2}
    spilled = 2 * (500_000 - 65_536)
    assert found.other == Other(spilled, spilled, 64_536, 498_999)


@pytest.mark.parametrize(("fractions", "kept"), [(4096, 4096), (4097, 256), (50_000, 256)])
def test_too_many_fractions_do_not_crowd_out_whole_values(fractions, kept):
    found = counted(np.arange(fractions)[::-1] + 0.5, np.array([1e6, np.nan]))
    assert found.decoded()[:-1] == [*(np.arange(kept) + 0.5), 1_000_000]
    assert np.isnan(found.decoded()[-1])
    assert found.other == (
        Other(fractions - kept, 0, kept + 0.5, fractions - 0.5) if kept < fractions else None
    )


def test_a_photograph_keeps_its_total_and_its_extremes():
    pixels = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    counter = LabelCounter()
    counter.add_colours(pixels)

    found = counter.counts()

    values, counts = expected_counts(pixels)
    assert (found.decoded(), found.counts.tolist()) == (values[:256], counts[:256])
    assert found.other == Other(sum(counts[256:]), 0, values[256], values[-1])


@pytest.mark.parametrize("dtype", ["c8", "U1", "O", "M8[s]"])
def test_other_types_are_refused(dtype):
    with pytest.raises(TypeError, match="labels must be"):
        counted(np.zeros(3, dtype))
