"""Builds, tests and measures the CUDA code on a GPU host that has no network.

    python bench/gpu_host.py --pack [--python 3.12]   where there is a network; fills build/gpu-pack
    python bench/gpu_host.py [--logs FOLDER]          on the host, with the project and build/gpu-pack
    python bench/gpu_host.py --tune FILES_PER_WARP=1 --tune BATCH_FILES=2048,MOST_LANES=8

The host needs nvcc, CMake, scikit-build-core, pybind11, NumPy, Pillow, pytest and hypothesis; with torch or
CuPy, tensors are tested too, and with pyarrow the peer vernier is timed.
labelscan is installed there in editable mode. Each step has a log and a time limit,
and a failure does not stop the next. --tune rebuilds with other constants of csrc/cuda/png_tuning.h,
and measures only the kernel. The exit status is 1 if any step failed.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
PACK = PROJECT / "build/gpu-pack"
MOST_PACK_MIB = 60
TOTAL_SECONDS = 580
WHEELS = [
    *("click", "google-crc32c", "imagecodecs", "jinja2", "markupsafe", "protobuf", "pyyaml", "tifffile"),
    *("tqdm", "zlib-ng", "pypng", "nibabel", "pynrrd", "fastremap", "vernier"),
]
PIP = [sys.executable, "-m", "pip"]
PYTEST = [sys.executable, "-m", "pytest", "-q", "-m", "gpu", "-W", "error::RuntimeWarning:labelscan"]
MASKS = PACK / "corpus/cityscapes"


@dataclass(frozen=True)
class Step:
    name: str
    most_seconds: int
    command: list[str | Path]
    variables: dict[str, str] = field(default_factory=dict)


def pack(python: str, shared: Path) -> None:
    shutil.rmtree(PACK, ignore_errors=True)
    platforms = [f"--platform=manylinux_2_{minor}_x86_64" for minor in (17, 24, 27, 28)]
    download = [*PIP, "download", "-q", "--no-deps", "--only-binary=:all:", "--python-version", python]
    subprocess.run([*download, *platforms, "--dest", PACK / "wheels", *WHEELS], check=True)
    shutil.copytree(shared / "corpus", PACK / "corpus")
    shutil.copy(shared / "corpus-expected.jsonl", PACK)
    mebibytes = sum(path.stat().st_size for path in PACK.rglob("*")) / 2**20
    print(f"{PACK}: {mebibytes:.0f} MiB")
    if mebibytes >= MOST_PACK_MIB:
        raise SystemExit(f"that is over the limit of {MOST_PACK_MIB} MiB")


def build(name: str, tuning: str = "") -> Step:
    options = ["--no-build-isolation", "--no-deps", "--no-index", "-Cbuild-dir=build/gpu-host"]
    variables = {"LABELSCAN_CUDA": "ON", "LABELSCAN_TUNING": tuning}
    variables["CUDAARCHS"] = os.environ.get("CUDAARCHS", "native" if shutil.which("nvidia-smi") else "90")
    return Step(name, 180, [*PIP, "install", *options, "-e", "."], variables)


def steps(tunings: list[str]) -> Iterator[Step]:
    unpack = [*PIP, "install", "--no-index", "--no-deps", "--upgrade", "--target", "build/gpu-site"]
    lanes: list[str | Path] = [sys.executable, "bench/lanes.py", MASKS]
    yield Step("wheels", 40, [*unpack, *sorted(PACK.glob("wheels/*.whl"))])
    yield build("build")
    yield Step("info", 20, [sys.executable, "-m", "labelscan", "info"])
    if not tunings:
        tests = ["tests/png", "tests/arrays", "tests/pytorch/test_guard.py", "tests/test_corpus.py"]
        yield Step("tests", 150, [*PYTEST, *tests])
    yield Step("lanes", 30, lanes)
    for tuning in tunings:
        yield build(f"build {tuning}", tuning)
        yield Step(f"lanes {tuning}", 30, lanes)
    if not tunings:
        yield Step("lanes with 16 queues", 30, lanes, {"CUDA_DEVICE_MAX_CONNECTIONS": "16"})
        yield Step("devices", 150, [sys.executable, "bench/devices.py", MASKS, "--sizes", "10,10000,200000"])
        yield Step("tensors", 60, [sys.executable, "bench/tensors.py"])
        sanitizer = ["compute-sanitizer", "--error-exitcode", "1"]
        yield Step("sanitizer", 90, [*sanitizer, *PYTEST, "tests/png/test_damage.py"])


def run(step: Step, seconds: float, log: Path) -> str:
    """How the step ended."""
    variables = {"LABELSCAN_REQUIRE_GPU": "1", "LABELSCAN_SHARED": str(PACK), "PYTHONUNBUFFERED": "1"}
    variables |= {"PYTHONPATH": str(PROJECT / "build/gpu-site"), **step.variables}
    with log.open("w") as output:
        try:
            process = subprocess.Popen(
                step.command,
                cwd=PROJECT,
                env=os.environ | variables,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            return f"did not start: {error}"
    try:
        return "passed" if process.wait(seconds) == 0 else f"failed with status {process.returncode}"
    except subprocess.TimeoutExpired:
        return "ran out of time"
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)  # A benchmark's workers would slow the next step.


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pack", action="store_true")
    parser.add_argument("--python", default="3.12", help="the host's version, for --pack")
    parser.add_argument("--shared", type=Path, default=PROJECT.parent / "shared", help="holds the corpus")
    parser.add_argument("--logs", type=Path, default=PROJECT / "build/gpu-logs")
    parser.add_argument("--tune", action="append", default=[], metavar="NAME=NUMBER,...")
    arguments = parser.parse_args()
    if arguments.pack:
        pack(arguments.python, arguments.shared)
        return 0
    arguments.logs.mkdir(parents=True, exist_ok=True)
    deadline, failed = time.monotonic() + TOTAL_SECONDS, False
    for number, step in enumerate(steps(arguments.tune), 1):
        start, log = time.monotonic(), arguments.logs / f"{number:02}-{step.name.split()[0]}.log"
        result = run(step, min(step.most_seconds, max(deadline - start, 0)), log)
        print(f"== {step.name}: {result}, {time.monotonic() - start:.0f} s, {log}", flush=True)
        if result != "passed" or step.command[: len(PIP)] != PIP:
            print(*log.read_text(errors="replace").splitlines()[-12:], sep="\n", flush=True)
        failed |= result != "passed"
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
