"""Class-per-folder trees. Their labels come from discovery/imagefolder.py, since no file is opened."""

from labelscan.formats.format import Format, Reader

FORMAT = Format(
    name="imagefolder",
    title="class folders",
    family="table",
    refusal="its label is its folder's place in the alphabet; add or rename folders",
)
READER = Reader()
