"""The PNG kernel alone: lanes of GPU 0, fed from memory.

python bench/lanes.py [FOLDER]
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness import best_seconds, print_table
from png_sets import generated_masks, read_folder

from labelscan.counting.gpu import find_gpus

BATCHES_PER_LANE = 8


def drive(lane, contents: list[bytes]) -> int:
    """How many files the lane answered."""
    answered = 0
    while contents:
        found = lane.count_pngs(contents)
        answered, contents = answered + len(found["answered"]), contents[found["tried"] :]
    return answered


def measure(lanes: list, contents: list[bytes]) -> tuple[int, str, str]:
    with ThreadPoolExecutor(len(lanes)) as threads:

        def drive_all() -> int:
            return sum(threads.map(partial(drive, contents=contents), lanes))

        answered = drive_all()
        rate = answered / best_seconds(drive_all)
    return len(lanes), f"{rate:,.0f}", f"{answered / len(lanes) / len(contents):.1%}"


def main() -> None:
    gpus = find_gpus()
    if gpus.absence:
        raise SystemExit(gpus.absence)
    from labelscan import _cuda

    masks = read_folder(Path(sys.argv[1])) if sys.argv[1:] else generated_masks()
    files = BATCHES_PER_LANE * gpus.batch_files
    contents = [masks.contents[number % len(masks.contents)] for number in range(files)]
    lanes = [_cuda.PngLane(0) for _ in range(16)]
    print(f"GPU: {gpus.names[0]}; {masks.name}")
    print_table(
        ["lanes", "files answered a second", "share answered"],
        [measure(lanes[:count], contents) for count in (1, 8, 16)],
    )


if __name__ == "__main__":
    main()
