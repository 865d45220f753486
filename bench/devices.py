"""The whole process on each device, by dataset size, beside the fastest peer.

    python bench/devices.py [FOLDER] [--sizes 10,1000,...] [--cold]

The peers are timed on up to 2,000 files in a pool that is already started. --cold first drops the files
from the page cache; the disk's own cache and the folders' entries stay.
"""

import argparse
import os
import subprocess
import tempfile
from multiprocessing import get_context
from pathlib import Path

from harness import LABELSCAN, WORKERS, best_seconds, print_table, run_process
from png_peers import PEERS, count_all, is_right
from png_sets import generated_masks, read_folder

from labelscan.counting.gpu import find_gpus


def evict(paths: list[str]) -> None:
    os.sync()
    for path in paths:
        with open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def fastest_peer_seconds_per_file(paths: list[str], cold: bool) -> float:
    able = [name for name in PEERS if is_right(name, paths[0])]
    name = min(able, key=lambda one: best_seconds(lambda: count_all(one, paths[:24])))
    shares = [(name, paths[start::WORKERS]) for start in range(WORKERS)]
    with get_context("spawn").Pool(WORKERS) as pool:
        pool.starmap(count_all, [(name, paths[:8])] * 4 * WORKERS, 1)
        if cold:
            evict(paths)
        return best_seconds(lambda: pool.starmap(count_all, shares), 1) / len(paths)


def scan_seconds(folder: str, paths: list[str], devices: list[str], cold: bool) -> dict[str, float]:
    """The devices take turns, so that a slow spell of the machine hits them alike."""
    times: dict[str, list[float]] = {device: [] for device in devices}
    for device in devices * (7 if len(paths) <= 10_000 else 2):
        if cold:
            evict(paths)
        times[device].append(run_process([*LABELSCAN, folder, "--classes", "19", "--device", device]).seconds)
    return {device: min(seconds) for device, seconds in times.items()}


def decoders(folder: str, device: str) -> str:
    """Who did the work, since the CPU would give the same report."""
    scan = [*LABELSCAN, folder, "--device", device, "--verbose"]
    return subprocess.run(scan, capture_output=True, text=True).stderr.strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--sizes", default="10,1000,10000,200000")
    parser.add_argument("--cold", action="store_true")
    arguments = parser.parse_args()
    masks = read_folder(arguments.folder) if arguments.folder else generated_masks()
    gpus = find_gpus()
    devices = ["cpu", "auto", "cuda"] if gpus.names else ["cpu", "auto"]
    rows = []
    for files in map(int, arguments.sizes.split(",")):
        with tempfile.TemporaryDirectory() as scratch:
            paths = masks.write(Path(scratch), files)
            seconds = scan_seconds(scratch, paths, devices, arguments.cold)
            for device in devices[1:]:
                print(f"{files:,} files, {device}. {decoders(scratch, device)}")
            peer = files * fastest_peer_seconds_per_file(paths[:2000], arguments.cold)
        ratios = (f"{seconds['cpu'] / seconds['auto']:.2f}x", f"{peer / seconds['auto']:.1f}x")
        rows.append((f"{files:,}", *(f"{one:.2f}" for one in seconds.values()), *ratios))
    print(f"GPU: {', '.join(gpus.names.values()) or gpus.absence}")
    print_table(
        ["files", *(f"{one}, s" for one in devices), "auto against cpu", "auto against the peer"], rows
    )


if __name__ == "__main__":
    main()
