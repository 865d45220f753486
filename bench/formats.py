"""Volumes, TIFFs and arrays against their usual readers with fastremap, and the memory that huge files take.

python bench/formats.py [--nifti FOLDER] [--tiff FOLDER] [--mask FILE] [--skip-huge]
"""

import argparse
import json
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import fastremap
import imagecodecs
import nibabel
import numpy as np
import tifffile
from harness import LABELSCAN, WORKERS, best_seconds, print_table, run_process
from PIL import Image
from zlib_ng import gzip_ng

import labelscan

COPIES = 4 * WORKERS


def organs(shape=(512, 512, 200), dtype=np.uint8):
    """Six balls in an empty volume."""
    volume = np.zeros(shape, dtype, order="F")
    grid = np.ogrid[tuple(map(slice, shape))]
    for label, centre in enumerate(np.random.default_rng(0).uniform(0.25, 0.75, (6, 3)) * shape, 1):
        squares = [(axis - at).astype(np.float32) ** 2 for axis, at in zip(grid, centre, strict=True)]
        volume[sum(squares) < 50**2] = label
    return volume


def land_cover(height, width):
    """Regions of 19 classes with smooth borders."""
    coarse = np.random.default_rng(0).random((height // 256 + 2, width // 256 + 2), np.float32)
    smooth = np.asarray(Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC))
    return (smooth.clip(0, 0.999) * 19).astype(np.uint8)


def copies(first):
    """The file and links to it: enough to keep every worker busy."""
    links = [first.with_name(f"{number}-{first.name}") for number in range(1, COPIES)]
    for link in links:
        link.hardlink_to(first)
    return sorted(map(str, [first, *links]))


def peer_counts(path):
    if path.endswith(".gz"):
        array = np.asanyarray(nibabel.load(path).dataobj)
    else:
        array = tifffile.imread(path, maxworkers=1)
    if array.dtype.kind == "f":
        array = array[~np.isnan(array)]  # fastremap does not group them.
    values, counts = fastremap.unique(array, return_counts=True)
    return dict(zip(values.tolist(), counts.tolist(), strict=True))


def own_counts(paths):
    files = labelscan.scan(paths, device="cpu", jobs=WORKERS).files
    pairs = (zip(file.values, file.counts, strict=True) for file in files)
    return [{value: count for value, count in one if value == value} for one in pairs]


def compare_files(name, paths, pool):
    def peer():
        return list(pool.map(peer_counts, paths))

    assert own_counts(paths) == peer(), f"{name}: the counts differ"
    return row(name, best_seconds(peer, 2), best_seconds(partial(own_counts, paths)))


def compare_count(name, mask):
    peer = partial(fastremap.unique, mask, return_counts=True)
    assert np.array_equal(labelscan.count(mask), peer()), f"{name}: the counts differ"
    return row(name, best_seconds(peer, 20), best_seconds(partial(labelscan.count, mask), 20))


def row(name, peer, own):
    return name, f"{1000 * peer:,.2f}", f"{1000 * own:,.2f}", f"{peer / own:.1f}x"


def generated_sets(folder):
    for dtype in ("uint8", "int16"):
        path = folder / f"{dtype}.nii.gz"
        nibabel.save(nibabel.Nifti1Image(organs(dtype=dtype), np.eye(4)), path)
        yield f"{COPIES} .nii.gz, 512 x 512 x 200 {dtype}", copies(path)
    mask = land_cover(4000, 4000)
    for compression, tile in [
        ("deflate", (256, 256)),
        ("deflate", None),
        ("lzw", None),
        ("zstd", (512, 512)),
    ]:
        name = f"{compression} {'tiles' if tile else 'strips'}"
        tifffile.imwrite(folder / f"{name}.tif", mask, compression=compression, tile=tile)
        yield f"{COPIES} TIFF, 4,000 x 4,000, {name}", copies(folder / f"{name}.tif")


def real_sets(options):
    for folder, pattern in [(options.nifti, "*.nii.gz"), (options.tiff, "*.tif")]:
        if folder:
            paths = sorted(map(str, folder.rglob(pattern)))
            yield f"{len(paths)} {pattern[1:]} of {folder.name}", paths


def write_huge_volume(path):
    plane, planes = land_cover(2048, 2048), 1024
    header = nibabel.Nifti1Header()
    header.set_data_shape((*plane.shape, planes))
    header.set_data_dtype(plane.dtype)
    header.set_data_offset(352)
    member = gzip_ng.compress(plane.tobytes())
    with path.open("wb") as file:
        file.writelines([gzip_ng.compress(header.binaryblock + bytes(4)), *[member] * planes])
    return np.bincount(plane.ravel()) * planes


def write_huge_tiff(path):
    tile, across = land_cover(400, 400), 125
    tiles = iter([imagecodecs.deflate_encode(tile)] * across**2)
    tifffile.imwrite(path, tiles, shape=(50_000, 50_000), dtype="u1", tile=tile.shape, compression="deflate")
    return np.bincount(tile.ravel()) * across**2


def measure_huge(name, path, write):
    expected, report = write(path), path.with_name("report.json")
    command = [*LABELSCAN, path, "--device", "cpu", "--format", "json", "--output", report]
    usage = run_process(command)
    assert json.loads(report.read_text())["files"][0]["counts"] == expected[expected > 0].tolist(), name
    return name, f"{usage.seconds:.1f}", f"{usage.cpu_seconds / usage.seconds:.1f}", f"{usage.peak_mb:.0f}"


def main(options, folder):
    if not options.skip_huge:  # First, since a child's peak memory starts at that of this process.
        rows = [
            measure_huge("4 GB .nii.gz", folder / "huge.nii.gz", write_huge_volume),
            measure_huge("50,000 x 50,000 tiled TIFF", folder / "huge.tif", write_huge_tiff),
        ]
        print_table(["whole process", "seconds", "cores busy", "peak MB"], rows)
    with ProcessPoolExecutor(WORKERS, multiprocessing.get_context("spawn")) as pool:
        sets = [*real_sets(options), *generated_sets(folder)]
        rows = [compare_files(name, paths, pool) for name, paths in sets]
    mask = np.array(Image.open(options.mask)) if options.mask else land_cover(1024, 2048)
    name = options.mask.name if options.mask else "a generated mask"
    rows += [compare_count(f"count, {name}, {dtype}", mask.astype(dtype)) for dtype in ("uint8", "int64")]
    print_table(["labels", "nibabel or tifffile + fastremap, ms", "labelscan, ms", "speed-up"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--nifti", type=Path, help="a folder of real .nii.gz labels")
    parser.add_argument("--tiff", type=Path, help="a folder of real compressed TIFF labels")
    parser.add_argument("--mask", type=Path, help="a real mask for `count`")
    parser.add_argument("--skip-huge", action="store_true", help="leave out the memory measurements")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
