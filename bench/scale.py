"""The whole process, with text output, from ten small files to a million.

python bench/scale.py [FILES]
"""

import sys
import tempfile
from pathlib import Path

from harness import LABELSCAN, Usage, print_table, run_process
from png_sets import generated_masks


def best_in_turns(commands: list[list], rounds: int) -> list[Usage]:
    """They take turns, so that a slow spell of the machine hits them alike."""
    runs = [[run_process(command) for command in commands] for _ in range(rounds)]
    return [min(usages, key=lambda usage: usage.seconds) for usages in zip(*runs, strict=True)]


def main() -> None:
    most = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    masks = generated_masks(64, 64)
    scan = [*LABELSCAN, "--classes", "19"]
    with tempfile.TemporaryDirectory() as scratch:
        masks.write(ten := Path(scratch, "ten"), 10)
        numpy, small = best_in_turns([[sys.executable, "-c", "import numpy"], [*scan, ten]], 20)
        masks.write(many := Path(scratch, "many"), most)
        folders = sorted(many.iterdir())
        (tenth := many / "tenth").mkdir()
        for folder in folders[: len(folders) // 10]:
            folder.rename(tenth / folder.name)
        large = best_in_turns([[*scan, tenth], [*scan, many]], 2)
    rows = [("import numpy", f"{numpy.seconds:.3f}", "", ""), ("10 files", f"{small.seconds:.3f}", "", "")]
    for files, usage in zip((most // 10, most), large, strict=True):
        each = f"{usage.seconds / files * 1e6:.1f}"
        rows.append((f"{files:,} files", f"{usage.seconds:.2f}", each, f"{usage.peak_mb:.0f}"))
    print_table(["64 x 64 masks", "seconds", "microseconds a file", "peak MB"], rows)


if __name__ == "__main__":
    main()
