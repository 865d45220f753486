"""Converting Cityscapes masks in place, against Pillow with a lookup table; and memory on big jobs.

python bench/fix.py [FOLDER]      FOLDER holds *_labelIds.png; without it, street-like masks are drawn
"""

import gzip
import itertools
import os
import shutil
import sys
import tempfile
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from harness import LABELSCAN, WORKERS, print_table, run_process
from PIL import Image, ImageDraw

FILES = 500 * WORKERS
MANY_FILES = 100_000
TRAINED = [7, 8, 11, 12, 13, 17, *range(19, 29), 31, 32, 33]
TABLE = np.full(256, 255, np.uint8)
TABLE[TRAINED] = range(19)


def convert_with_pillow(path: Path) -> None:
    Image.fromarray(TABLE[np.array(Image.open(path))]).save(path)


def draw_masks(folder: Path) -> list[Path]:
    random = np.random.default_rng(0)
    paths = [folder / f"{number}.png" for number in range(16)]
    for path in paths:
        image = Image.new("L", (2048, 1024), 7)
        for size in np.geomspace(500, 10, 70):
            corners = random.uniform((0, 0), (2048, 1024)) + random.normal(0, size / 2, (5, 2))
            ImageDraw.Draw(image).polygon(corners.ravel().tolist(), int(random.integers(34)))
        image.save(path)
    return paths


def fill(folder: Path, masks: list[Path]) -> list[Path]:
    folder.mkdir()
    paths = [folder / f"{number}_labelIds.png" for number in range(FILES)]
    for path, mask in zip(paths, itertools.cycle(masks)):
        shutil.copyfile(mask, path)
    return paths


def compare_speed(scratch: Path, masks: list[Path]) -> None:
    ours, theirs = fill(scratch / "ours", masks), fill(scratch / "theirs", masks)
    sizes = [sum(path.stat().st_size for path in ours)]
    script = run_process([sys.executable, __file__, "--pillow", scratch / "theirs"], [0])
    os.sync()  # Or the fix's own syncs would wait for the script's files and the copies.
    fix = run_process(
        [*LABELSCAN, "fix", scratch / "ours", "--map", "cityscapes", "--device", "cpu", "--write"], [0]
    )
    for own, other in list(zip(ours, theirs, strict=True))[: min(len(masks), 100)]:
        assert np.array_equal(Image.open(own), Image.open(other)), own
    sizes += [sum(path.stat().st_size for path in paths) for paths in (theirs, ours)]
    rows = [
        [
            name,
            f"{usage.seconds:.2f}",
            f"{1000 * usage.cpu_seconds / FILES:.1f}",
            f"{script.seconds / usage.seconds:.1f}x",
            f"{size / sizes[1]:.2f}",
            f"{size / sizes[0]:.2f}",
        ]
        for name, usage, size in (
            ("Pillow and a lookup table", script, sizes[1]),
            ("labelscan fix --write", fix, sizes[2]),
        )
    ]
    print_table(
        [
            f"{FILES:,} masks",
            "seconds",
            "CPU ms a file",
            "speed",
            "size to Pillow's",
            "size to the originals",
        ],
        rows,
    )


def write_large_files(folder: Path) -> None:
    import nibabel
    import tifffile

    tile = np.tri(512, dtype=np.uint8) * 255
    options = {"shape": (32768, 32768), "dtype": "uint8", "tile": tile.shape, "compression": "zlib"}
    encoded = tifffile.TIFF.COMPRESSORS[8](tile)
    tifffile.imwrite(folder / "tiled.tif", itertools.repeat(encoded, 4096), **options)
    header = nibabel.Nifti1Header()
    header.set_data_shape((512, 512, 4096))
    header.set_data_dtype("uint8")
    header.set_data_offset(352)
    planes = gzip.compress(tile.tobytes() * 64)
    (folder / "volume.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(4)) + planes * 64)


def measure_memory(scratch: Path) -> None:
    run_process([sys.executable, __file__, "--large", scratch], [0])
    rows = []
    for name in ("tiled.tif", "volume.nii.gz"):
        usage = run_process([*LABELSCAN, "fix", scratch / name, "--map", "255:1", "--write"], [0])
        run_process([*LABELSCAN, scratch / name, "--classes", "2"], [0])
        rows.append([name, f"{usage.seconds:.1f}", f"{usage.peak_mb:.0f}"])
    print_table(["one file of 1.07 GB of labels", "seconds", "peak MB"], rows)


def measure_many(scratch: Path) -> None:
    (folder := scratch / "many").mkdir()
    for number in range(MANY_FILES):
        labels = np.full((16, 16), 1 + number % 7, np.uint8)
        labels.flat[:17] = [1 + (number >> bit & 1) for bit in range(17)]  # No two files are alike.
        Image.fromarray(labels).save(folder / f"{number}.png")
    rows = []
    for name, words in (
        ("fix", ["fix", folder, "--shift", "-1", "--write"]),
        ("the same fix again", ["fix", folder, "--shift", "-1", "--write"]),
        ("undo", ["undo", folder]),
    ):
        usage = run_process([*LABELSCAN, *words], [0])
        rows.append([name, f"{usage.seconds:.1f}", f"{usage.peak_mb:.0f}"])
    print_table([f"{MANY_FILES:,} small masks", "seconds", "peak MB"], rows)


def main(arguments: list[str]) -> None:
    if arguments[:1] == ["--pillow"]:
        with Pool(WORKERS) as pool:
            pool.map(convert_with_pillow, sorted(Path(arguments[1]).glob("*.png")))
    elif arguments[:1] == ["--large"]:
        write_large_files(Path(arguments[1]))
    else:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            measure_memory(scratch)
            masks = sorted(Path(arguments[0]).rglob("*_labelIds.png")) if arguments else draw_masks(scratch)
            compare_speed(scratch, masks)
            measure_many(scratch)


if __name__ == "__main__":
    main(sys.argv[1:])
