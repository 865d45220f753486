import os
import signal
import socket
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from audit_support import about_the_data, as_json
from support import blocks, prepared, run_json, save_masks

from labelscan import UsageError, scan
from labelscan.counting import cluster

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    # Even without a dashboard, the scheduler serves health pages, by default on a fixed port.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **options
        ) as local,
        distributed.Client(local, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture
def expected():
    save_masks([0, 1, 7], 40)
    Path("masks/empty.png").touch()
    return as_json(scan("masks", 2))


def test_scheduler_address(client, expected):
    status, document = run_json("masks", "--classes", 2, "--scheduler", client.scheduler.address)
    assert (status, about_the_data(document)) == (1, expected)
    assert document["decoders"] == {"gpu": 0, "native": 40, "general": 1, "cache": 0}


def test_results_of_an_earlier_scan_are_not_reused(client, expected):
    assert as_json(scan("masks", 2, executor=client, cache="census.npz")) == expected
    save_masks([0, 1], 41)
    os.remove("masks/empty.png")
    assert as_json(scan("masks", 2, executor=client, cache="census.npz")) == as_json(scan("masks", 2))


def test_refusal_on_a_worker_reaches_the_caller(client):
    np.savez(prepared("masks/a.npz"), one=blocks([0, 1]), two=blocks([0, 1]))
    with pytest.raises(UsageError, match="--key"):
        scan("masks", 2, executor=client)


def test_worker_killed_in_mid_scan(client, expected):
    witness = os.path.abspath("killed")

    def die_in_third_batch():
        from labelscan.counting import cluster

        count_files, calls = cluster.count_files, []

        def counting(*arguments):
            calls.append(None)
            if len(calls) == 3 and not os.path.exists(witness):
                Path(witness).touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return count_files(*arguments)

        cluster.count_files = counting

    client.run(die_in_third_batch)
    assert as_json(scan("masks", 2, executor=client)) == expected
    assert os.path.exists(witness)


def test_any_executor_and_mixed_roots(expected):
    save_masks([0, 1], 70, "more/{}.png")
    roots = ["masks", os.path.abspath("more")]
    with ThreadPoolExecutor(2) as pool:
        assert as_json(scan(roots, 2, executor=pool)) == as_json(scan(roots, 2))
    with pytest.raises(UsageError, match="executor must be"):
        scan("masks", executor=4)


def test_cancelled_batches_give_no_verdict(expected):
    class ShutDown:
        def submit(self, *_):
            future = Future()
            future.cancel()
            future.set_running_or_notify_cancel()
            return future

    with pytest.raises(UsageError, match="shut down"):
        scan("masks", 2, executor=ShutDown())


def test_absent_scheduler(monkeypatch):
    save_masks([0, 1], 1)
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # Bound but not listening, so no one else can be there
        with pytest.raises(UsageError, match="cannot reach a Dask scheduler"):
            scan("masks", scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
