"""A cached audit after 1% of the files changed, beside `find` on the same tree.

python bench/audit.py [--files 1000000] [--folder DIR]

The target, for a million files: at most twice the time of `find` plus 3 seconds, in under 1 GB.
"""

import argparse
import filecmp
import io
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
from harness import LABELSCAN, Usage, print_table, run_process
from PIL import Image

FILES_PER_FOLDER = 1000
VALUES_PER_FILE = 20
CLASSES = 30
ROUNDS = 2
FIND = "find -printf '%s %T@'"


def make_masks(count: int) -> list[bytes]:
    random, masks = np.random.default_rng(0), []
    for _ in range(count):
        values = random.choice(CLASSES, VALUES_PER_FILE, replace=False).astype(np.uint8)
        rows = np.repeat(values, 1 + random.multinomial(64 - len(values), [1 / len(values)] * len(values)))
        stream = io.BytesIO()
        Image.fromarray(np.tile(rows[:, None], 64)).save(stream, "PNG")
        masks.append(stream.getvalue())
    return masks


def write_files(root: Path, numbers: range, masks: list[bytes], turn: int) -> None:
    for number in numbers:
        with open(f"{root}/{number // FILES_PER_FOLDER:04}/mask_{number:07}.png", "wb") as file:
            file.write(masks[(number + turn) % len(masks)])


def measure(folder: Path, files: int) -> None:
    root, masks = folder / "masks", make_masks(251)
    for number in range(-(-files // FILES_PER_FOLDER)):
        (root / f"{number:04}").mkdir(parents=True)
    write_files(root, range(files), masks, 0)
    os.sync()  # Or the first scan would wait for these files to reach the disk.
    cache, baseline = folder / "census.npz", folder / "baseline.npz"
    scan = [*LABELSCAN, root, "--classes", str(CLASSES), "--no-config"]
    cached = [*scan, "--cache", cache]
    runs: dict[str, list[Usage]] = {"first scan, saving the cache": [run_process(cached, [0])]}
    shutil.copy(cache, baseline)
    audits = {
        "with --cache and --baseline": [*cached, "--baseline", baseline],
        "with --cache": [*cached, "--output", folder / "cached.txt"],
    }
    for turn, (name, command) in enumerate([*audits.items()] * ROUNDS, 1):
        write_files(root, range(turn, files, 100), masks, turn)
        runs.setdefault(FIND, []).append(run_process(["find", root, "-printf", "%s %T@"], [0]))
        runs.setdefault(name, []).append(run_process(command, [0]))
    runs["without a cache"] = [run_process([*scan, "--output", folder / "plain.txt"], [0])]
    assert filecmp.cmp(folder / "cached.txt", folder / "plain.txt", shallow=False), "the reports differ"

    best = {name: min(usages, key=lambda usage: usage.seconds) for name, usages in runs.items()}
    rows = [
        (name, f"{usage.seconds:.2f}", f"{usage.cpu_seconds:.2f}", f"{usage.peak_mb:.0f}")
        for name, usage in best.items()
    ]
    print_table([f"{files:,} files, 1% changed", "seconds", "CPU seconds", "peak MB"], rows)
    print(f"\nTarget: {2 * best[FIND].seconds + 3:.2f} seconds")
    print(f"The cache takes {cache.stat().st_size / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--files", type=int, default=200_000)
    parser.add_argument("--folder", help="where to write the files, 4 GB for a million")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        measure(Path(folder), arguments.files)


if __name__ == "__main__":
    main()
