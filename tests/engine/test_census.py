"""The census's column operations against plain Python."""

import collections

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelscan.audit.stamps import positions
from labelscan.model import census as census_module
from labelscan.model import totals
from labelscan.model.census import Census, Sample
from labelscan.model.counter import LabelCounter
from labelscan.model.traits import Header, Traits

numbers = st.sampled_from([0, 1, 2, 255, 70_000, -1, 2**40, 0.5, -0.25, float("inf")])
datasets = st.lists(st.lists(numbers, max_size=6), max_size=9)


def census_of(files):
    samples = []
    for number, labels in enumerate(files):
        counter = LabelCounter()
        counter.add(np.array(labels, float))
        header = Header((len(labels),), Traits(pages=number % 2))
        samples.append(Sample(str(number), header, counter.counts(), None if labels else "empty"))
    return Census.of(samples)


def rows(census):
    samples = [census[row] for row in range(len(census))]
    return [
        (one.path, one.header, one.counts.decoded(), one.counts.counts.tolist(), one.error) for one in samples
    ]


@pytest.fixture(autouse=True)
def short_steps(monkeypatch):
    monkeypatch.setattr(census_module, "_ROWS_PER_STEP", 2)
    monkeypatch.setattr(totals, "_ENTRIES_PER_STEP", 5)


@given(datasets, st.randoms())
def test_shuffled_parts_join_into_the_same_census(files, random):
    census = census_of(files)
    order = np.array(random.sample(range(len(files)), len(files)), int)
    parts = [census.take(some) for some in np.array_split(order, 3)]
    assert rows(Census.concatenate(parts).sorted_by_path()) == rows(census)


@given(datasets)
def test_sums(files):
    census = census_of(files)
    everything = collections.Counter(label for labels in files for label in labels)

    assert census.sizes.tolist() == list(map(len, files))
    chosen = census.entries_among([1, -1])
    assert census.count_per_file(chosen).tolist() == [labels.count(1) + labels.count(-1) for labels in files]
    assert census.totals.decoded() == sorted(everything)
    assert census.totals.counts.tolist() == [everything[value] for value in sorted(everything)]
    assert census.totals.files.tolist() == [
        sum(value in one for one in files) for value in sorted(everything)
    ]


def test_counts_beyond_32_bits():
    counter = LabelCounter()
    counter.add_repeated(np.array(3, np.uint8), 2**31 - 1)
    census = Census.of([Sample(name, counts=counter.counts()) for name in "abc"])
    assert census.totals.counts.tolist() == [3 * (2**31 - 1)]


@given(datasets, datasets, st.data())
def test_gathering_from_several_parts(files, more_files, data):
    parts = [census_of(files), census_of([]), census_of(more_files)]
    everything = [row for part in parts for row in rows(part)]
    chosen = data.draw(st.lists(st.sampled_from(range(len(everything))))) if everything else []
    gathered = Census.gather(parts, np.array(chosen, int), [everything[at][0] for at in chosen])
    assert rows(gathered) == [everything[at] for at in chosen]


@pytest.mark.parametrize(("start", "size"), [(-1, 1), (2, 2), (5, 1), (4, 2)])
def test_a_stretch_outside_its_source_is_refused(start, size):
    with pytest.raises(IndexError):
        census_module.gather_stretches([np.arange(3), np.arange(2)], np.array([start]), np.array([size]))


@given(
    st.sets(st.integers(0, 300), max_size=12), st.sets(st.integers(0, 300), max_size=3), st.integers(1, 60)
)
def test_positions_among_few_and_many(wanted, missing, spacing):
    paths = [f"{number:03}" for number in sorted(wanted)]
    among = [f"{number:03}" for number in range(0, 290, spacing) if number not in missing]
    assert positions(paths, among).tolist() == [among.index(one) if one in among else -1 for one in paths]


@given(
    st.lists(st.integers(-3, 60) | st.sampled_from([2**40, -(2**63), 2**63 - 1]), max_size=40), st.booleans()
)
def test_entries_among_few_and_many_ranges(wanted, scattered):
    wanted += range(0, 60, 4) if scattered else []
    census = census_of([[*range(-3, 61), 0.5], [2**40, 1]])
    values = [value for row in rows(census) for value in row[2]]
    assert census.entries_among(wanted).tolist() == [value in wanted for value in values]
