"""What the names of label files end in."""

import os

from labelscan.model.census import MEMBER_SEPARATOR

# By module of `formats`. A suffix makes a file a candidate; its content decides the format.
MASK_SUFFIXES: dict[str, tuple[str, ...]] = {
    "png": (".png",),
    "tiff": (".tif", ".tiff", ".btf", ".tf8"),
    "gif": (".gif",),
    "bmp": (".bmp",),
    "jpeg": (".jpg", ".jpeg"),
    "webp": (".webp",),
    "nifti": (".nii", ".nii.gz"),
    "nrrd": (".nrrd", ".nhdr"),
    "metaimage": (".mha", ".mhd"),
    "npy": (".npy",),
    "npz": (".npz",),
    "hdf5": (".h5", ".hdf5"),
}
ALL_MASK_SUFFIXES = tuple(suffix for suffixes in MASK_SUFFIXES.values() for suffix in suffixes)
JPEG_SUFFIXES = MASK_SUFFIXES["jpeg"]

PACKED_SUFFIXES: dict[str, tuple[str, ...]] = {
    "parquet": (".parquet", ".pq"),
    "zip": (".zip",),
    "tar": (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz"),
    "tfrecord": tuple(
        name + end for name in (".tfrecord", ".tfrecords", ".tfrec", ".record") for end in ("", ".gz")
    ),
}
CONTAINER_SUFFIXES = PACKED_SUFFIXES["parquet"] + PACKED_SUFFIXES["zip"] + PACKED_SUFFIXES["tar"]
RECORD_SUFFIXES = PACKED_SUFFIXES["tfrecord"]
TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".lst", ".list", ".json")  # Text has no signature.


def container_of(path: str) -> str:
    """The file on disk that a census row comes from."""
    end = path.find(MEMBER_SEPARATOR)
    while end >= 0 and not (path[:end].lower().endswith(CONTAINER_SUFFIXES) or os.path.isfile(path[:end])):
        end = path.find(MEMBER_SEPARATOR, end + 1)
    return path if end < 0 else path[:end]
