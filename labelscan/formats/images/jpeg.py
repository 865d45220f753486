"""JPEG, through Pillow. It cannot hold labels exactly, so a rewrite makes a PNG."""

import io
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from labelscan.common import UnreadableError
from labelscan.formats.format import BLOCK_BYTES, Change, Format, Outlook, Reader, Sink, one_plane, refusing
from labelscan.formats.images.pixels import add_pixels, exif_orientation, index_dtype
from labelscan.formats.io.limits import MAX_WHOLE_PIXELS, check_shape
from labelscan.model import Header, Selection, Traits
from labelscan.storage import Source

FORMAT = Format(
    name="jpeg",
    title="JPEG",
    family="picture",
    suffixes=(".jpg", ".jpeg"),
    signature=b"\xff\xd8\xff",
    any_name=3,
)


_END_OF_IMAGE = b"\xff\xd9"


def read(source: Source, selection: Selection, sink: Sink) -> Header:
    opened, image = _decode(source)
    for band in _bands(image):
        add_pixels(sink, band, len(image.getbands()))
    return _header(opened)


def read_header(source: Source) -> Header:
    with source.open() as file:
        return _header(_open(file))


def preview(source: Source, selection: Selection) -> NDArray[Any]:
    return np.asarray(_decode(source)[1])


def outlook(source: Source, selection: Selection, traits: Traits, change: Change) -> Outlook:
    return Outlook(suffix=".png")


def rewrite(source: Source, selection: Selection, change: Change, target: BinaryIO) -> None:
    from PIL import Image

    opened, image = _decode(source)
    if image.mode == "RGB" and change.takes_colours:
        labels = np.concatenate(list(map(change.apply_colours, _bands(image))), dtype=index_dtype(change))
    else:
        labels = np.concatenate(list(map(change.apply, _bands(image.getchannel(0)))))
    kept = {name: opened.info[name] for name in ("exif", "dpi") if name in opened.info}
    Image.fromarray(labels).save(target, "PNG", **kept)


def _open(file: BinaryIO) -> Any:
    """Not through Image.open, whose limit on pixels is a setting of the whole process."""
    from PIL.JpegImagePlugin import JpegImageFile

    with refusing("truncated or damaged header"):
        return JpegImageFile(file)


def _header(opened: Any) -> Header:
    exif = opened.info.get("exif")
    traits = Traits(
        format="jpeg",
        dtype="uint8",
        channels=len(opened.getbands()),
        lossy=True,
        orientation=exif_orientation(exif) if exif else 1,
    )
    return Header((opened.height, opened.width), traits)


def _decode(source: Source) -> tuple[Any, Any]:
    """The header and the pixels. `load` would accept a cut file once anyone set LOAD_TRUNCATED_IMAGES."""
    from PIL import Image

    with source.open() as file:
        data = file.read()
    stream = io.BytesIO(data)
    opened = _open(stream)
    # The decoder would make pixels of the zeros that an unfinished download leaves.
    if data.find(_END_OF_IMAGE, stream.tell()) < 0:
        raise UnreadableError("truncated: the image data has no end marker")
    check_shape((opened.height, opened.width), MAX_WHOLE_PIXELS)
    codec, _, _, arguments = opened.tile[0]
    with refusing("truncated or damaged image data"):
        image = Image.frombytes(opened.mode, opened.size, data, codec, arguments)
    return opened, image.convert("RGB") if image.mode == "CMYK" else image


def _bands(image: Any) -> Iterator[NDArray[np.uint8]]:
    step = max(1, BLOCK_BYTES // image.width)
    for top in range(0, image.height, step):
        yield np.asarray(image.crop((0, top, image.width, min(top + step, image.height))))


READER = Reader(
    read=read, read_header=read_header, outlook=outlook, rewrite=rewrite, planes=one_plane(preview)
)
