"""Hostile files, each scanned by a process whose address space is capped at 2 GB.

python bench/bombs.py [WORD...]     only the files whose names hold one of the words

Each must be counted or refused with a cause. A scan that dies makes this exit with 1.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import LABELSCAN, print_table, run_process

CAP_BYTES = 2 * 10**9


def outcome(report: Path) -> str:
    if not report.exists():
        return "refused with status 2"
    errors = [file["error"] for file in json.loads(report.read_text())["files"]]
    return next(filter(None, errors), "counted")


def main() -> None:
    rows, failed = [], False
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, since a child's peak memory starts at its parent's.
        writer = Path(__file__).with_name("bomb_files.py")
        subprocess.run([sys.executable, writer, folder, *sys.argv[1:]], check=True)
        for path in sorted(Path(folder).iterdir()):
            report = Path(folder, path.name + ".report")
            scan = [*LABELSCAN, path, "--classes", "2", "--format", "json", "--output", report]
            try:
                usage = run_process(["prlimit", f"--as={CAP_BYTES}", *scan], (0, 1, 2))
            except subprocess.CalledProcessError as death:
                rows.append((path.name, "", "", f"DIED with {death.returncode}"))
                failed = True
                continue
            rows.append((path.name, f"{usage.seconds:.1f}", f"{usage.peak_mb:.0f}", outcome(report)[:90]))
    print_table(["file", "seconds", "peak MB", "result"], rows)
    sys.exit(failed)


if __name__ == "__main__":
    main()
