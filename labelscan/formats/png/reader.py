"""PNG, for the files that the native decoders decline and for `fix`."""

from typing import Any, BinaryIO

from numpy.typing import NDArray

from labelscan.formats.format import Change, Format, Outlook, Reader, Sink, one_plane
from labelscan.formats.images.pixels import add_pixels
from labelscan.formats.png.decoder import PngReader, read_pixels
from labelscan.model import Counter, Header, Selection, Traits
from labelscan.storage import Source

FORMAT = Format(name="png", title="PNG", family="picture", suffixes=(".png",), signature=b".PNG", any_name=3)


def read(source: Source, selection: Selection, sink: Sink) -> Header:
    with source.open() as file:
        reader = PngReader(file)
        for _, _, block in reader.blocks():
            if reader.layout.depth < 8:
                _add_without_runs(sink, block)
            else:
                add_pixels(sink, block, reader.layout.channels)
        return reader.header


def _add_without_runs(sink: Sink, block: NDArray[Any]) -> None:
    """Native decoders have no run count below 8 bits, and a census must not depend on who counted."""
    counter = Counter()
    counter.add(block)
    found = counter.counts()
    for value, count in zip(found.values, found.counts.tolist(), strict=True):
        sink.add_repeated(value, count)


def read_header(source: Source) -> Header:
    with source.open() as file:
        return PngReader(file).header


def preview(source: Source, selection: Selection) -> NDArray[Any]:
    with source.open() as file:
        return read_pixels(PngReader(file))


def rewrite(source: Source, selection: Selection, change: Change, target: BinaryIO) -> None:
    from labelscan.formats.png.rewrite import rewrite_png

    rewrite_png(source, change, target)


def outlook(source: Source, selection: Selection, traits: Traits, change: Change) -> Outlook:
    return Outlook(limits=(0, 255) if change.palette_order else None)  # A small palette is widened.


def lost(old: Source, new: Source, selection: Selection) -> str | None:
    from labelscan.formats.png.rewrite import lost_chunk

    return lost_chunk(old, new)


READER = Reader(
    lost=lost, outlook=outlook, read=read, read_header=read_header, rewrite=rewrite, planes=one_plane(preview)
)
