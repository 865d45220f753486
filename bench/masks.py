"""Whole PNG scans from disk beside the peers, in one run, with equal workers.

    python bench/masks.py [FOLDER...] [--chart FILE]

Each FOLDER of real masks is one set, and the first is also stored in other ways. Without any, masks are
generated. The peers run in a pool of processes that is already started; labelscan's time covers discovery,
counting, checks and the text report. Neither includes starting Python, which bench/scale.py measures.
There is one worker for each usable core, so `taskset -c 0 python bench/masks.py` measures one thread.
"""

import argparse
import tempfile
from dataclasses import dataclass
from multiprocessing import get_context
from multiprocessing.pool import Pool
from pathlib import Path

from harness import WORKERS, best_seconds, print_table
from png_peers import PEERS, count_all, is_right, pillow_unique
from png_sets import Dataset, derived_sets, generated_masks, read_folder

import labelscan

SECONDS_PER_ROUND = 0.5


@dataclass(frozen=True)
class Result:
    name: str
    own: float  # Files a second
    peers: dict[str, float]

    @property
    def fastest(self) -> str:
        return max(self.peers, key=self.peers.__getitem__)


def files_for_a_round(dataset: Dataset, seconds_per_file: float) -> int:
    """Whole repeats of the set, so that everyone gets the same mix."""
    repeats = SECONDS_PER_ROUND * WORKERS / seconds_per_file / len(dataset.contents)
    return len(dataset.contents) * max(WORKERS, round(repeats))


def peer_rate(name: str, dataset: Dataset, paths: list[str], pool: Pool) -> float:
    paths = paths[: files_for_a_round(dataset, best_seconds(lambda: count_all(name, paths[:2]), 1) / 2)]
    shares = [(name, paths[start :: 4 * WORKERS]) for start in range(4 * WORKERS)]
    return PEERS[name].reads_per_path * len(paths) / best_seconds(lambda: pool.starmap(count_all, shares, 1))


def measure(dataset: Dataset, pool: Pool) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        sample = dataset.write(Path(scratch, "sample"), len(dataset.contents))
        for file in labelscan.scan(sample).files:
            assert file.other or sorted(file.counts) == sorted(pillow_unique(file.path)), file.path
        seconds_per_file = best_seconds(lambda: labelscan.scan(sample, jobs=1)) / len(sample)
        paths = dataset.write(
            folder := Path(scratch, "set"), files_for_a_round(dataset, seconds_per_file / 2)
        )
        own = best_seconds(lambda: str(labelscan.scan(folder, classes=19, device="cpu", jobs=WORKERS)))
        peers = {name: peer_rate(name, dataset, paths, pool) for name in PEERS if is_right(name, paths[0])}
    return Result(dataset.name, len(paths) / own, peers)


def draw_chart(result: Result, path: Path) -> None:
    from matplotlib.figure import Figure

    rates = dict(sorted({**result.peers, "labelscan": result.own}.items(), key=lambda item: item[1]))
    figure = Figure(figsize=(7, 2.4), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(rates), list(rates.values()), color=["#9aa3ad"] * len(result.peers) + ["#1f6feb"])
    axes.bar_label(bars, fmt="{:,.0f}", padding=4)
    axes.set_title(f"Files a second: {result.name}, {WORKERS} CPU cores", loc="left")
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.set(xticks=[], xmargin=0.1)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--chart", type=Path, help="draw the first set")
    arguments = parser.parse_args()
    given = list(map(read_folder, arguments.folders)) or [generated_masks()]
    with get_context("spawn").Pool(WORKERS) as pool:
        results = [measure(dataset, pool) for dataset in (*given, *derived_sets(given[0]))]
    rows = [
        (
            one.name,
            f"{one.own:,.0f}",
            f"{one.peers['Pillow + np.unique']:,.0f}",
            f"{one.peers[one.fastest]:,.0f} ({one.fastest})",
            f"{one.own / one.peers[one.fastest]:.1f}x",
        )
        for one in results
    ]
    print_table(["files a second", "labelscan", "Pillow + np.unique", "fastest peer", "ratio"], rows)
    if arguments.chart:
        draw_chart(results[0], arguments.chart)


if __name__ == "__main__":
    main()
