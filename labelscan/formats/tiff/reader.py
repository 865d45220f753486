"""TIFF and BigTIFF: every page and series, but not the overviews."""

from typing import BinaryIO

from labelscan.formats.format import Change, Format, Outlook, Reader, Sink
from labelscan.formats.io.flat import Blocks
from labelscan.model import Header, Selection, Traits
from labelscan.storage import Source

FORMAT = Format(
    name="tiff",
    title="TIFF",
    family="picture",
    suffixes=(".tif", ".tiff", ".btf", ".tf8"),
    signature=rb"II[*+]\0|MM\0[*+]",
    any_name=3,
)


# The other TIFF modules import tifffile, which a file that is merely tested for being a TIFF should not cost.


def read(source: Source, selection: Selection, sink: Sink) -> Header:
    from labelscan.formats.tiff.count import count_tiff

    return count_tiff(source, sink)


def read_header(source: Source) -> Header:
    from labelscan.formats.tiff.pages import open_tiff

    with open_tiff(source) as tiff:
        return tiff.header()


def planes(source: Source, selection: Selection) -> Blocks:
    from labelscan.formats.tiff.count import tiff_planes

    return tiff_planes(source)


def outlook(source: Source, selection: Selection, traits: Traits, change: Change) -> Outlook:
    from labelscan.formats.tiff.rewrite import check_rewritable

    check_rewritable(source, change.takes_colours)
    return Outlook()


def rewrite(source: Source, selection: Selection, change: Change, target: BinaryIO) -> None:
    from labelscan.formats.tiff.rewrite import rewrite_tiff

    rewrite_tiff(source, change, target)


def lost(old: Source, new: Source, selection: Selection) -> str | None:
    from labelscan.formats.tiff.rewrite import lost_tag

    return lost_tag(old, new)


READER = Reader(
    lost=lost, read=read, read_header=read_header, planes=planes, outlook=outlook, rewrite=rewrite
)
