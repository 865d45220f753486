import numpy as np
import pytest
from position_support import scene
from support import save_image

from labelscan import UsageError, scan

MASKS = {f"m/{split}/{n}.png": scene(n, 2 + n % 3) for n, split in enumerate(["train"] * 4 + ["val"] * 2)}


@pytest.fixture
def table():
    for path, mask in MASKS.items():
        save_image(path, np.pad(mask, 3, constant_values=255))
    return np.array([np.bincount(mask.ravel(), minlength=5) for mask in MASKS.values()])


def test_counts(table):
    assert np.array_equal(scan("m", 5, ignore=255).counts(), table)
    assert np.array_equal(scan("m", 4, reduce_zero_label=True).counts(), table[:, 1:])


@pytest.mark.parametrize(("split", "rows"), [(None, slice(6)), ("train", slice(4))])
def test_weights_follow_their_formulas(table, split, rows):
    own = table[rows, :4]
    shares = own.sum(0) / own.sum()
    where_present = np.array([own[:, c].sum() / own[own[:, c] > 0].sum() for c in range(4)])
    expected = {
        "inverse": 1 / (4 * shares),
        "median": np.median(where_present) / where_present,
        "enet": 1 / np.log(1.02 + shares),
    }
    for method, weights in expected.items():
        assert scan("m", 5, ignore=255).class_weights(method, split) == pytest.approx([*weights, 0], rel=1e-6)


@pytest.mark.parametrize("arguments", [{"method": "mean"}, {"split": "test"}])
def test_unknown_methods_and_splits(table, arguments):
    with pytest.raises(UsageError, match=r"there is no|no file is in"):
        scan("m", 5, ignore=255).class_weights(**arguments)
