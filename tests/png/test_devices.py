"""Sharing a scan between the CPU and GPUs. Stand-in lanes test the scheduling without a GPU."""

import threading
from pathlib import Path

import numpy as np
import pytest
from png_writer import blobs, encode
from support import run

import labelscan
from labelscan import _cpu
from labelscan.counting import devices, gpu

FILES = 2600


class StandInError(RuntimeError):
    pass


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("masks")
    contents = [encode(blobs([0, 1, seed], 20, 30 + seed, seed)) for seed in range(2, 40)]
    contents.append(encode(blobs([[0, 0, 0], [1, 2, 3]], 20, 20)))
    contents.append(encode(np.arange(400).reshape(20, 20), 16))  # Too many values for a GPU
    for number in range(FILES):
        content = contents[number % len(contents)]
        (folder / f"{number}.png").write_bytes(content[:-20] if number % 500 == 0 else content)
    return folder


def outcome(dataset, **compute):
    report = labelscan.scan(dataset, classes=20, **compute)
    return list(report.files), report.findings, dict(report.summary)


@pytest.fixture(scope="module")
def on_cpu(dataset):
    return outcome(dataset, device="cpu", jobs=1)


def stand_in_gpus(monkeypatch, open_lanes, names=("first",)):
    monkeypatch.setattr(gpu, "find_gpus", lambda: gpu.Gpus(names))
    monkeypatch.setattr(gpu, "error_type", lambda: StandInError)
    monkeypatch.setattr(gpu, "open_lanes", lambda device, abandoned: open_lanes(device))


@pytest.fixture
def eager(monkeypatch):
    """Makes "auto" start the GPUs after its first batch, and wait for them."""
    start = devices.Devices._start_gpus
    monkeypatch.setattr(devices, "_GPU_PAYS_SECONDS", 0)
    monkeypatch.setattr(devices.Devices, "_start_gpus", lambda self: start(self).wait_until_usable())


@pytest.mark.gpu
def test_cuda_gives_the_same_report(dataset, on_cpu):
    assert outcome(dataset, device="cuda") == on_cpu


@pytest.mark.gpu
def test_auto_gives_the_same_report(dataset, on_cpu, eager):
    assert outcome(dataset, device="auto", jobs=1) == on_cpu


def test_any_number_of_jobs_gives_the_same_report(dataset, on_cpu):
    assert outcome(dataset, device="cpu", jobs=7) == on_cpu


def test_auto_hands_large_batches_to_a_gpu(dataset, on_cpu, eager, monkeypatch):
    batches = []
    stand_in_gpus(monkeypatch, lambda _: [lambda items: batches.append(len(items)) or _cpu.count_pngs(items)])
    assert outcome(dataset, jobs=1) == on_cpu
    assert batches[0] == 1024


def test_auto_leaves_cuda_alone_for_a_short_scan(dataset, monkeypatch):
    started = []
    stand_in_gpus(monkeypatch, started.append)
    labelscan.scan(sorted(dataset.iterdir())[:100])
    assert not started


def test_every_gpu_is_used(dataset, on_cpu, monkeypatch):
    both_busy = threading.Barrier(2, timeout=30)
    used = set()

    def lane_on(device):
        def count(items):
            if device not in used:
                used.add(device)
                both_busy.wait()
            return _cpu.count_pngs(items)

        return [count]

    stand_in_gpus(monkeypatch, lane_on, ("first", "second"))
    assert outcome(dataset, device="cuda") == on_cpu
    assert used == {0, 1}


def test_the_cpu_finishes_after_a_gpu_fails(dataset, on_cpu, monkeypatch):
    calls = []

    def count(items):
        calls.append(items)
        if len(calls) > 1:
            raise StandInError("an illegal memory access was encountered")
        return _cpu.count_pngs(items[:100])

    stand_in_gpus(monkeypatch, lambda _: [count])
    with pytest.warns(RuntimeWarning, match="illegal memory access.*CPU counts the rest"):
        assert outcome(dataset, device="cuda") == on_cpu
    assert len(calls) == 2


def test_a_full_gpu_is_an_error_only_for_device_cuda(dataset, on_cpu, monkeypatch, request):
    def refuse(device):
        raise StandInError("out of memory")

    stand_in_gpus(monkeypatch, refuse)
    with pytest.raises(labelscan.UsageError, match="first: out of memory"):
        labelscan.scan(dataset, device="cuda")
    request.getfixturevalue("eager")
    assert outcome(dataset, jobs=1) == on_cpu


def test_without_a_gpu_info_and_device_cuda_say_why(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    Path("a.png").write_bytes(encode(blobs([0, 1], 8, 8)))

    info, refused = run("info"), run("a.png", "--device", "cuda")

    reason = info.stdout.partition("none, as ")[2].splitlines()[0]
    assert (info.returncode, refused.returncode) == (0, 2)
    assert reason and reason in refused.stderr
