"""Public files, through a whole scan and a whole fix."""

import shutil

import nibabel
import nrrd
import numpy as np
import pytest
import tifffile
from PIL import Image
from raster_support import assert_reads, mapped

import labelscan

LOADERS = {
    "geotiff-nlcd/nlcd.tif": tifffile.imread,
    "geotiff-landcover/landforms.tif": tifffile.imread,
    "tiff-instances/mask3d.tif": tifffile.imread,
    "nifti-totalseg/example_seg.nii.gz": lambda path: nibabel.load(path).get_fdata(),
    "nrrd-slicer-seg/SegmentationOverlapping.seg.nrrd": lambda path: nrrd.read(str(path))[0],
    "npy-labelme/2011_000003.npy": np.load,
    "drive-gif/2nd_manual/02_manual2.gif": lambda path: np.array(Image.open(path)),
    "suim-bmp/HD/d_r_47_.bmp": lambda path: np.array(Image.open(path)),
}


def test_the_files_without_expected_counts_read(corpus):
    assert not any(file.error for file in labelscan.scan(list(corpus.rglob("*.jpg"))).files)
    for path in corpus.rglob("*.npz"):
        with np.load(path) as arrays:
            assert_reads(path, arrays["masks"], key="masks")


@pytest.mark.parametrize("name", LOADERS)
def test_a_fix_changes_only_the_labels(corpus, name):
    path = shutil.copyfile(corpus / name, name.rpartition("/")[2])
    before = LOADERS[name](corpus / name)
    mapping = {int(np.unique(before)[1]): 200}

    labelscan.fix(path, mapping=mapping, write=True)

    assert np.array_equal(LOADERS[name](path), mapped(before, mapping), equal_nan=True)
