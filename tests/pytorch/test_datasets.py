import pickle
import random
from collections import namedtuple
from collections.abc import Sized
from pathlib import Path

import numpy as np
import pytest
from support import blocks, codes, numpy_counts

import labelscan
from labelscan import LabelError, UsageError

torch = pytest.importorskip("torch")
samples = pytest.importorskip("pytorch_samples")
DataLoader = torch.utils.data.DataLoader
checked, scan_dataset = labelscan.torch.checked, labelscan.torch.scan_dataset

FAULT = (
    "3 of 4,096 labels are outside 0 to 2 (ignoring 255): 254 (3 times). The first is 254 at position (5, 6)."
)


def message_from(loader):
    batches = iter(loader)
    with pytest.raises(LabelError) as raised:
        list(batches)
    list(batches)  # Workers that are left to the garbage collector take five seconds to stop.
    return str(raised.value)


@pytest.mark.parametrize("start", [None, "fork", "spawn"])
def test_the_error_keeps_its_type_and_text_through_workers(start):
    dataset = checked(samples.Masks(), classes=3, ignore=255, target=1)
    loader = DataLoader(dataset, 2, num_workers=int(bool(start)), multiprocessing_context=start)
    assert f"sample 4: {FAULT}" in message_from(loader)


@pytest.mark.parametrize(("workers", "name"), [(0, "sample 4"), (2, "sample 2 of worker 0")])
def test_a_stream_names_its_position(workers, name):
    dataset = pickle.loads(pickle.dumps(checked(samples.Stream(), 3, ignore=255, target="mask")))
    assert f"{name}: {FAULT}" in message_from(DataLoader(dataset, num_workers=workers))


def test_good_samples_and_attributes_pass_through():
    pairs = [(object(), index) for index in range(3)]
    assert list(checked(pairs, 3)) == list(checked(iter(pairs), 3)) == pairs
    dataset = checked(samples.Masks(), 3)
    assert (len(dataset), dataset.names) == (6, samples.Masks.names)


def test_attributes_are_set_on_the_dataset_itself():
    subset = torch.utils.data.Subset([0, 1, 2], [0])
    dataset = checked(subset, 3)
    dataset.indices = [2, 1]
    assert (list(dataset), dataset.dataset) == ([2, 1], [0, 1, 2])


def test_a_stream_has_a_length_only_if_its_source_does():
    assert not isinstance(checked(samples.Stream(), 3), Sized)
    assert len(checked({0, 1}, 3)) == 2


def test_a_batched_fetch_is_checked_too():
    dataset = checked(torch.utils.data.Subset(samples.Masks(), [0, 4]), 3, ignore=255)
    with pytest.raises(LabelError, match=r"^sample 1: 3 of"):
        list(DataLoader(dataset, 2))


@pytest.mark.parametrize(
    ("sample", "target"),
    [
        ((0, 7), None),
        ({"image": 0, "label": 7}, None),
        (torch.tensor([0, 7]), None),
        ((7, 0, 0), 0),
        ({"gt": [7]}, "gt"),
        (namedtuple("Pair", "x y")(0, 7), "y"),
        ((0, {"labels": np.array([1, 7])}), lambda sample: sample[1]["labels"]),
    ],
)
def test_ways_to_name_the_target(sample, target):
    with pytest.raises(LabelError, match=r"^sample 0: .*: 7 "):
        checked([sample], 3, target=target)[0]


@pytest.mark.parametrize(
    ("sample", "target", "message"),
    [
        ((0, 1, 2), None, "a tuple of 3"),
        ({"label": 0, "mask": 0}, None, "keys 'label' and 'mask'"),
        ({"gt": 0}, 1, "keys 'gt'"),
        (torch.zeros(2, 2), 1, "a Tensor"),
        ((0, {"boxes": 0}), 1, "not an array of numbers"),
        ((0, "cat"), 1, "a str"),
    ],
)
def test_an_unclear_target_is_refused(sample, target, message):
    with pytest.raises(UsageError, match=message):
        checked([sample], 3, target=target)[0]
    with pytest.raises(UsageError, match=message):
        scan_dataset([sample], 3, target=target)


def test_the_bad_sample_is_saved():
    with pytest.raises(LabelError) as raised:
        list(checked(samples.Masks(), 3, ignore=255, save=Path("bad/samples")))
    [path] = Path("bad/samples").iterdir()
    assert path.name in str(raised.value)
    assert all(map(torch.equal, torch.load(path), samples.Masks()[4]))


def test_a_failure_to_save_does_not_hide_the_label():
    Path("taken").touch()
    with pytest.raises(LabelError, match=r"(?s)sample 0: .*could not be saved"):
        checked([(0, 7)], 3, save="taken")[0]


@pytest.mark.parametrize(
    ("source", "workers"),
    [
        (samples.Masks(), 0),
        (samples.Masks(), 2),
        (samples.Stream(), 2),
        (DataLoader(samples.Masks(), 4), 0),
        (DataLoader(samples.Stream(), None), 0),
        (DataLoader(samples.Masks(), 4, collate_fn=lambda batch: tuple(zip(*batch, strict=True))), 0),
    ],
)
def test_a_report_lists_each_sample(source, workers):
    report = scan_dataset(source, classes=3, ignore=255, num_workers=workers)
    assert [(file.values, file.counts) for file in report.files] == [
        numpy_counts(mask.numpy()) for _, mask in samples.Masks()
    ]
    assert {(file.shape, file.dtype) for file in report.files} == {((64, 64), "int64")}
    assert (report.ok, report.summary.out_of_range) == (False, 3)
    assert [one.paths for one in report.findings if one.code == "out-of-range"] == [["sample 4"]]


def test_causes_are_found_but_no_file_is_offered_a_fix():
    report = scan_dataset([blocks([0, 255], seed) for seed in range(4)], 2)
    assert codes(report) == ["binary-255", "out-of-range"]
    assert [finding.fix for finding in report.findings] == [None, None]


def test_sound_datasets_have_no_findings():
    assert codes(scan_dataset([blocks([0, 1, 2], seed) for seed in range(4)], 3)) == []
    assert codes(scan_dataset([(None, index % 3) for index in range(5000)], 3)) == []


def test_a_seed_repeats_with_any_workers_and_leaves_the_generators_alone():
    def values(**options):
        return [file.values for file in scan_dataset(samples.Augmented(), passes=2, **options).files]

    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    before = states()
    first = values(seed=0)
    assert states() == before
    assert first == values(seed=0, num_workers=2) != values(seed=1)
    assert len(first) == 40 and first[:20] != first[20:]
    assert values() != values()


def test_a_sample_that_raises_is_unreadable_and_the_scan_goes_on():
    class Damaged(samples.Masks):
        def __getitem__(self, index):
            return open("gone.png") if index == 1 else super().__getitem__(index)

    report = scan_dataset(Damaged(), 3, ignore=255, passes=2)
    assert report.findings[0].paths == ["sample 1, pass 1", "sample 1, pass 2"]
    assert "FileNotFoundError" in report.files[1].error
    assert (report.summary.files, report.summary.unreadable, report.summary.out_of_range) == (12, 2, 6)


def test_the_count_stays_exact_past_the_limit_on_distinct_values():
    assert scan_dataset([np.arange(3), np.arange(100_000)], 90_000).summary.out_of_range == 10_000


@pytest.mark.parametrize(("dataset", "passes"), [([], 1), (iter([1]), 2), ([1], 0)])
def test_nothing_to_scan_is_not_clean(dataset, passes):
    with pytest.raises(UsageError):
        scan_dataset(dataset, 3, passes=passes)


class Listed(torch.utils.data.Dataset):
    masks = ("m/a.png", "m/b.png", "m/c.png")

    def __len__(self):
        return 3

    def __getitem__(self, index):
        return torch.zeros(1), torch.full((4, 4), (0, 255, 77)[index])


def test_presets_and_the_paths_of_samples():
    dataset = torch.utils.data.Subset(torch.utils.data.ConcatDataset([Listed(), Listed()]), [1, 5])
    report = scan_dataset(dataset, preset="cityscapes")
    assert [file.path for file in report.files if file.out_of_range] == ["sample 1 (m/c.png)"]
    assert "1 of 2 samples" in str(report) and "file" not in str(report)
    guarded = checked(dataset, preset="cityscapes")
    assert guarded[0][1].max() == 255
    with pytest.raises(LabelError, match=r"^sample 1 \(m/c.png\): .* outside 0 to 18"):
        guarded[1]
