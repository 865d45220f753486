"""The whole process, with text output, from ten small files to a million.

python bench/scale.py [FILES]
"""

import sys
import tempfile
from pathlib import Path

from harness import LABELSCAN, Usage, print_table, run_process
from png_sets import generated_masks


def best_run(command: list[str], rounds: int) -> Usage:
    return min((run_process(command) for _ in range(rounds)), key=lambda usage: usage.seconds)


def main() -> None:
    most = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    masks = generated_masks(64, 64)
    numpy = best_run([sys.executable, "-c", "import numpy"], 20)
    rows = [("import numpy", f"{numpy.seconds:.3f}", "", "")]
    for files in (10, most // 10, most):
        with tempfile.TemporaryDirectory() as scratch:
            masks.write(Path(scratch), files)
            usage = best_run([*LABELSCAN, scratch, "--classes", "19"], 20 if files == 10 else 3)
        each = f"{usage.seconds / files * 1e6:.1f}" if files > 10 else ""
        rows.append((f"{files:,} files", f"{usage.seconds:.3f}", each, f"{usage.peak_mb:.0f}"))
    print_table(["64 x 64 masks", "seconds", "microseconds a file", "peak MB"], rows)


if __name__ == "__main__":
    main()
