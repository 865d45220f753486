"""SemanticKITTI's `.label`: 32 bits for each point, with the class in the lower 16 and the instance above."""

import numpy as np

from labelscan.common import UnreadableError
from labelscan.formats.format import Format, Reader, Sink
from labelscan.formats.io.flat import Blocks, read_blocks
from labelscan.formats.io.streams import file_size
from labelscan.model import Header, Selection, Traits
from labelscan.storage import Source

FORMAT = Format(name="semantic-kitti", title="SemanticKITTI labels", family="array", suffixes=(".label",))


def recognises(path: str, head: bytes) -> bool:
    """Text files have this suffix too."""
    return b"\0" in head


def read(source: Source, selection: Selection, sink: Sink) -> Header:
    points = 0
    for block in planes(source, selection):
        sink.add(block)
        points += block.size
    return Header((points,), Traits(FORMAT.name, "uint16", "point"))


def planes(source: Source, selection: Selection) -> Blocks:
    halves = 1 if "/voxels/" in f"/{source.path}" else 2  # The grids for scene completion have no instances.
    with source.open() as file:
        if (size := file_size(file)) % (2 * halves):
            raise UnreadableError(f"truncated: {size:,} bytes are no whole number of labels")
        file.seek(0)
        for block in read_blocks(file, np.dtype("<u2"), size // 2, halves):
            yield block[None, ::halves]


READER = Reader(read=read, recognises=recognises, planes=planes)
