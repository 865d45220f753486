"""Rewrites the pixels of every page and overview of a TIFF, and the tags that describe them."""

import json
import re
import shutil
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from labelscan.common import UsageError
from labelscan.formats.format import BLOCK_BYTES, Change, RewriteLimits
from labelscan.formats.io.flat import Blocks, regroup
from labelscan.formats.pixels import change_pixels, pack_bits, reordered
from labelscan.formats.tiff.decode import (
    CODECS,
    DEFLATE,
    FLOATING_POINT,
    HORIZONTAL,
    NONE,
    PageReader,
    is_plain,
    is_streamed,
)
from labelscan.formats.tiff.directory import Tag
from labelscan.formats.tiff.editor import Editor, TagValue
from labelscan.formats.tiff.layout import JPEG_COMPRESSIONS, PageLayout
from labelscan.formats.tiff.pages import Page, Tiff, open_tiff
from labelscan.formats.tiff.traits import BLACK_IS_ZERO, RGB, YCBCR
from labelscan.model import Selection, Traits
from labelscan.storage import Source

# Fax options, JPEG tables, YCbCr and LERC parameters
_CODEC_TAGS = (292, 293, 347, *range(512, 522), 529, 530, 531, 532, 50674)
# Ranges of samples, transfer function, white point, primaries, extra samples and the ICC profile
_COLOUR_TAGS = (301, 318, 319, 338, 529, 530, 531, 532, 34675)
_RANGE_TAGS = (280, 281, 340, 341)  # The lowest and highest value, which would be stale
_STATISTIC = re.compile(rb'[ \t]*<Item name="STATISTICS_[^<]*</Item>\n?')
_REWRITTEN_TAGS = {*Tag, *_COLOUR_TAGS, *_RANGE_TAGS, *_CODEC_TAGS} - {Tag.ORIENTATION, Tag.SUBFILE_TYPE}


def limits(source: Source, selection: Selection, traits: Traits, change: Change) -> RewriteLimits:
    with open_tiff(source) as tiff:
        if reason := _refusal(tiff, change.takes_colours):
            raise UsageError(reason)
    return RewriteLimits()


def _refusal(tiff: Tiff, takes_colours: bool) -> str | None:
    layouts = {page.layout for page in tiff.labels + tiff.overviews}
    if len({(layout.dtype, layout.bits, layout.colours) for layout in layouts}) > 1:
        return "its pages or overviews differ in type; save each page as a file first"
    has_implied = any(page.is_implied for page in tiff.labels)
    for layout in layouts:
        odd_bits = layout.bits != 8 * layout.dtype.itemsize and layout.dtype.kind != "u"
        if odd_bits or layout.size[0] > 1 or (has_implied and not is_plain(layout)):
            return "its samples are stored in a rare way that cannot be written; save it again first"
    if takes_colours and (tiff.parsed.is_ome or has_implied):
        return (
            "its metadata describes colour channels, which the fix would remove; save it as plain TIFF first"
        )
    if takes_colours and tiff.overviews:
        return "its overviews may hold blended colours; remove them first, and build them again afterwards"
    return None


def rewrite(source: Source, selection: Selection, change: Change, target: BinaryIO) -> None:
    with open_tiff(source) as tiff:
        tiff.file.seek(0)
        shutil.copyfileobj(tiff.file, target)
        writers = [_PageWriter(tiff.file, page, change) for page in tiff.labels + tiff.overviews]
        editor = Editor(target, [one.page for one in writers if not one.keeps_its_place], tiff.directories)
        places = [one.overwrite(editor) if one.keeps_its_place else one.replace(editor) for one in writers]
        for writer, tags in zip(writers, places, strict=True):
            if not writer.page.is_implied:
                tags |= writer.describing_tags() | writer.nodata_tag()
                editor.set_tags(writer.page.directory, tags)
        editor.finish()


def lost(old: Source, new: Source, selection: Selection) -> str | None:
    differing = _other_tags(old).items() - _other_tags(new).items()
    return f"its tag {min(differing)[0][1]}" if differing else None


def _other_tags(source: Source) -> dict[tuple[int, int], bytes]:
    with open_tiff(source) as tiff:
        return {
            (page, code): directory.value(tiff.file, code)
            for page, directory in enumerate(tiff.directories)
            for code in directory.entries.keys() - _REWRITTEN_TAGS
        }


class _PageWriter:
    def __init__(self, file: BinaryIO, page: Page, change: Change) -> None:
        self.page = page
        self._file, self._change = file, change
        self._layout = layout = page.layout
        self._reader = PageReader(file, page)
        self._to_indices = change.takes_colours and layout.colours > 1
        self._dtype = change.index_dtype if self._to_indices else layout.dtype
        self._planes = 1 if self._to_indices else layout.planes
        has_encoder = layout.compression == NONE or layout.compression in CODECS
        self._compression = layout.compression if has_encoder else DEFLATE
        self._predictor = layout.predictor if is_plain(layout) else 1
        self._nodata = None if self._to_indices else _new_nodata(layout, change)
        self.keeps_its_place = (
            layout.compression == NONE and is_plain(layout) and not self._to_indices and 0 not in page.sizes
        )

    def overwrite(self, editor: Editor) -> dict[int, TagValue]:
        for cell in range(self._layout.cells):
            done = 0
            for block in self._new_blocks(cell):
                segments = self._encode(block, len(block))
                for offset, data in zip(self.page.offsets[cell :: self._layout.cells], segments, strict=True):
                    editor.write_at(offset + done, data)
                done += len(segments[0])
        return {}

    def replace(self, editor: Editor) -> dict[int, TagValue]:
        layout, entries = self._layout, self.page.directory.entries
        tags: dict[int, TagValue] = {}
        if is_streamed(layout) and not layout.tiled and Tag.ROWS_PER_STRIP in entries:
            rows = max(1, BLOCK_BYTES // layout.row_bytes)
            tags[Tag.ROWS_PER_STRIP] = [rows]
            blocks = regroup(chain.from_iterable(map(self._new_blocks, range(layout.cells))), rows)
            cells = ((self._encode(block, len(block)), self.page.offsets[0]) for block in blocks)
            spans = [[(editor.place(data, near), len(data)) for data in segments] for segments, near in cells]
        else:
            spans = [list(self._replace_cell(editor, cell)) for cell in range(layout.cells)]
        offsets, sizes = np.array(spans, np.uint64).T.reshape(2, -1).tolist()
        tags |= {Tag.STRIP_OFFSETS: offsets, Tag.TILE_OFFSETS: offsets}
        return tags | {Tag.STRIP_SIZES: sizes, Tag.TILE_SIZES: sizes}

    def nodata_tag(self) -> dict[int, TagValue]:
        if self._nodata is self._layout.nodata:
            return {}
        return {Tag.NODATA: None if self._nodata is None else str(self._nodata)}

    def describing_tags(self) -> dict[int, TagValue]:
        layout = self._layout
        tags: dict[int, TagValue] = {}
        if not is_plain(layout):
            tags |= {Tag.FILL_ORDER: None, Tag.PREDICTOR: None}
        if self._compression != layout.compression:
            tags |= {Tag.COMPRESSION: [self._compression], **dict.fromkeys(_CODEC_TAGS)}
            if layout.page.photometric == YCBCR and layout.compression in JPEG_COMPRESSIONS:
                tags[Tag.PHOTOMETRIC] = [RGB]
        tags |= dict.fromkeys(_RANGE_TAGS)
        if _STATISTIC.search(notes := self.page.directory.value(self._file, Tag.GDAL_METADATA)):
            tags[Tag.GDAL_METADATA] = _STATISTIC.sub(b"", notes).rstrip(b"\0").decode()
        if self._change.palette_order:
            stored = self.page.directory.value(self._file, Tag.COLOUR_MAP)
            channels = np.frombuffer(stored, self.page.directory.variant.order + "u2").reshape(3, -1)
            entries = reordered(channels.T.astype(np.uint16).tobytes(), 6, self._change)
            tags[Tag.COLOUR_MAP] = np.frombuffer(entries, np.uint16).reshape(-1, 3).T.ravel().tolist()
        if self._to_indices:
            tags |= dict.fromkeys(_COLOUR_TAGS)
            tags |= {Tag.SAMPLES: [1], Tag.PLANAR: [1], Tag.SAMPLE_FORMAT: [1]}
            tags |= {Tag.BITS: [8 * self._dtype.itemsize], Tag.PHOTOMETRIC: [BLACK_IS_ZERO]}
            description = self.page.directory.value(self._file, Tag.DESCRIPTION)
            if description.startswith(b'{"shape"'):
                tags[Tag.DESCRIPTION] = self._without_colour_axis(description)
        return tags

    def _without_colour_axis(self, description: bytes) -> str:
        """tifffile notes the array's shape as JSON."""
        noted = json.loads(description.rstrip(b"\0"))
        axis = len(noted["shape"]) - (3 if self._layout.planes > 1 else 1)
        for name in ("shape", "axes"):
            if name in noted:
                noted[name] = noted[name][:axis] + noted[name][axis + 1 :]
        return json.dumps(noted)

    def _replace_cell(self, editor: Editor, cell: int) -> Iterator[tuple[int, int]]:
        layout = self._layout
        if self._reader.is_absent(cell) and self._stays_absent():
            yield from [(0, 0)] * self._planes
            return
        block = np.concatenate(list(self._new_blocks(cell)))
        for plane, data in enumerate(self._encode(block, layout.cell[1] if layout.tiled else len(block))):
            yield editor.place(data, self.page.offsets[cell + plane * layout.cells]), len(data)

    def _stays_absent(self) -> bool:
        if self._to_indices:
            return False
        old, new = self._layout.fill(self._layout.nodata), self._layout.fill(self._nodata)
        return bool(np.array_equal(self._change.apply(np.array([old], self._dtype)), [new], equal_nan=True))

    def _new_blocks(self, cell: int) -> Blocks:
        for block in self._reader.cell_blocks(cell):
            yield change_pixels(self._change, block, self._layout.colours).reshape(*block.shape[:2], -1)

    def _encode(self, block: NDArray[Any], rows: int) -> list[bytes]:
        """A segment for each plane, padded to the cell's width and to `rows`."""
        padded = np.zeros((rows, self._layout.cell[2], block.shape[2]), self._dtype)
        padded[: len(block), : block.shape[1]] = block
        return [self._compress(self._packed(plane)) for plane in np.split(padded, self._planes, axis=-1)]

    def _packed(self, pixels: NDArray[Any]) -> NDArray[np.uint8]:
        pixels = np.ascontiguousarray(pixels)
        if not self._to_indices and self._layout.bits < 8 * pixels.itemsize:
            return pack_bits(pixels.reshape(len(pixels), -1), self._layout.bits)
        if self._predictor == FLOATING_POINT:
            pixels = imagecodecs.floatpred_encode(pixels, axis=-2)
        else:
            if self._predictor == HORIZONTAL:
                pixels = imagecodecs.delta_encode(pixels.view(f"u{pixels.itemsize}"), axis=-2)
            pixels = pixels.astype(pixels.dtype.newbyteorder(self.page.directory.variant.order), copy=False)
        return pixels.reshape(len(pixels), -1).view(np.uint8)

    def _compress(self, rows: NDArray[np.uint8]) -> bytes:
        if self._compression == NONE:
            return rows.tobytes()
        codec = CODECS[self._compression]
        # PackBits takes the rows apart itself, as TIFF requires.
        return bytes(getattr(imagecodecs, f"{codec}_encode")(rows if codec == "packbits" else rows.tobytes()))


def _new_nodata(layout: PageLayout, change: Change) -> int | float | None:
    """The old one itself, unless it is remapped to something that the pixels can hold."""
    old = layout.nodata
    new = None if old is None else change.apply_nodata(old)
    return new if isinstance(new, int) and new != old and layout.holds(new) else old
