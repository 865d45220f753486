"""The pages of a TIFF, and which of them hold labels."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import prod
from operator import add
from typing import Any, BinaryIO

import tifffile

from labelscan.common import UnreadableError
from labelscan.formats.format import refusing
from labelscan.formats.io.limits import MAX_PAGES, MAX_SEGMENTS, MAX_VALUES, check_count, check_shape
from labelscan.formats.io.streams import file_size
from labelscan.formats.tiff.directory import Directory, Tag, read_directories
from labelscan.formats.tiff.layout import PageLayout
from labelscan.formats.tiff.lossy import EITHER_WAY
from labelscan.formats.tiff.traits import with_channels
from labelscan.model import Header, Shape
from labelscan.storage import Source

# What tifffile would print about a damaged file is in the report instead.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

# Pages in which these agree share a layout, which saves parsing each page of a stack.
_LAYOUT_TAGS = (254, 255, 256, 257, 258, 259, 262, 266, 277, 278, 284, 292, 317, 320, 322, 323, 338, 339, 347)
_LAYOUT_TAGS_BEYOND_TIFF6 = (32997, 32998, Tag.NODATA)
_ALIGNMENT = 16  # Writers pad pixels to at most this many bytes.
_INVALID_TAGS = "damaged: a page has invalid tags"


@dataclass(frozen=True)
class Page:
    directory: Directory
    layout: PageLayout
    offsets: Sequence[int]  # Of each segment
    sizes: Sequence[int]
    is_implied: bool = False  # One of a stack that has only its first directory


@dataclass(frozen=True)
class Tiff:
    file: BinaryIO
    parsed: Any  # tifffile's view
    labels: list[Page]
    overviews: list[Page]
    directories: list[Directory]

    def header(self) -> Header:
        first = self.labels[0].layout
        is_even = all(page.layout.shape == first.shape for page in self.labels)
        stack, layers = self._stack_shape() if is_even and len(self.labels) > 1 else ((), 1)
        traits = with_channels(
            replace(first.traits, pages=len(self.labels), lossy=self._is_lossy()),
            first.samples * layers,
            first.colours,
        )
        return Header((*stack, *first.shape) if is_even else None, traits)

    def _is_lossy(self) -> bool:
        """A codec that has both modes tells which at the start of each segment."""
        page = self.labels[0]
        if page.layout.compression not in EITHER_WAY:
            return page.layout.traits.lossy
        self.file.seek(
            next((offset for offset, size in zip(page.offsets, page.sizes, strict=False) if size), 0)
        )
        return EITHER_WAY[page.layout.compression](self.file.read(1024))

    def check_size(self) -> None:
        layouts = [page.layout for page in self.labels]
        check_shape(layouts[0].shape)
        check_count(sum(prod(one.size) * one.samples for one in layouts), "values", MAX_VALUES)
        padded = sum(one.cells * prod(one.cell) * one.samples for one in layouts)
        check_count(padded, "values, with the padding of its tiles,", 2 * MAX_VALUES)
        size = file_size(self.file)
        if any(max(map(add, page.offsets, page.sizes)) > size for page in self.overviews):
            raise UnreadableError("truncated: the file ends inside its overviews")

    def _stack_shape(self) -> tuple[Shape, int]:
        """The axes that the pages lie along, and how many channels, as ImageJ, OME or tifffile noted them."""
        pages, first = len(self.labels), self.labels[0].layout.page
        if not first.description:
            return (pages,), 1
        try:
            if first.is_shaped:  # tifffile would parse every page again.
                noted = json.loads(first.shaped_description)
                axes, sides = noted.get("axes") or "Q" * len(noted["shape"]), noted["shape"]
            else:
                axes, sides = self.parsed.series[0].axes, self.parsed.series[0].shape
            outer = list(zip(axes, map(int, sides), strict=True))[: -len(first.shape)]
        except Exception:  # The description is optional, and often stale.
            return (pages,), 1
        if prod(side for _, side in outer) != pages or any(side < 1 for _, side in outer):
            return (pages,), 1
        shape = tuple(side for axis, side in outer if axis != "C")
        return shape, pages // prod(shape)


@contextmanager
def open_tiff(source: Source) -> Iterator[Tiff]:
    with source.open() as file:
        directories = list(read_directories(file))
        if not directories:
            raise UnreadableError("no pixels: it has no pages")
        # Without _multifile, OME metadata would send tifffile to other files.
        with refusing(_INVALID_TAGS):
            parsed = tifffile.TiffFile(file, name="labels.tif", offset=0, _multifile=False, is_lsm=False)
        with parsed:
            listed, overviews = _sort_pages(_pages(file, parsed, directories))
            labels: list[Page] = []
            for page in listed:
                count = _stored_planes(file, parsed, page, is_alone=len(listed) == 1)
                check_count(len(labels) + count, "pages", MAX_PAGES)
                if count > 1:
                    check_count((len(labels) + count) * len(page.offsets), "strips", MAX_SEGMENTS)
                labels += [page, *(_implied_page(page, plane) for plane in range(1, count))]
            yield Tiff(file, parsed, labels, overviews, directories)


def _pages(file: BinaryIO, parsed: Any, directories: list[Directory]) -> list[Page]:
    pages, segments = [], 0
    layouts: dict[object, PageLayout] = {}
    codes = (*_LAYOUT_TAGS, *_LAYOUT_TAGS_BEYOND_TIFF6)
    for index, directory in enumerate(directories):
        key = tuple(map(directory.entries.get, codes))
        if key not in layouts:
            for code in directory.entries.keys() & codes:
                directory.value(file, code)  # tifffile would do without a tag that is cut off.
            file.seek(directory.offset)
            with refusing(_INVALID_TAGS):
                layouts[key] = PageLayout(tifffile.TiffPage(parsed, index) if index else parsed.pages.first)
        segments += layouts[key].cells * layouts[key].planes
        check_count(segments, "strips or tiles", MAX_SEGMENTS)
        pages.append(_page(file, directory, layouts[key]))
    return pages


def _page(file: BinaryIO, directory: Directory, layout: PageLayout) -> Page:
    offsets = directory.integers(file, Tag.TILE_OFFSETS) or directory.integers(file, Tag.STRIP_OFFSETS)
    sizes = directory.integers(file, Tag.TILE_SIZES) or directory.integers(file, Tag.STRIP_SIZES)
    if not sizes and layout.compression == 1:
        sizes = [layout.segment_bytes] * len(offsets)
    needed = layout.cells * layout.planes
    if not len(offsets) == len(sizes) == needed:
        listed = len(sizes) if len(offsets) == needed else len(offsets)
        raise UnreadableError(f"damaged: a page needs {needed:,} strips or tiles, but lists {listed:,}")
    # A sparse file leaves out both. One without the other is a write that never finished.
    if (0 in offsets or 0 in sizes) and list(map(bool, offsets)) != list(map(bool, sizes)):
        raise UnreadableError("damaged: a strip or tile has no bytes, or no place in the file")
    return Page(directory, layout, offsets, sizes)


def _sort_pages(pages: list[Page]) -> tuple[list[Page], list[Page]]:
    """Into labels and their overviews. GDAL's validity masks are neither."""
    labels: list[Page] = []
    overviews = []
    pages = [page for page in pages if not page.layout.is_transparency_mask] or pages
    largest = max(prod(page.layout.size) for page in pages)
    for page in pages:
        size = prod(page.layout.size)
        is_smaller = bool(labels) and size < prod(labels[-1].layout.size)
        if (page.layout.is_overview and size < largest) or (page.directory.is_child and is_smaller):
            overviews.append(page)
        else:
            labels.append(page)
    return labels, overviews


def _implied_page(first: Page, plane: int) -> Page:
    skipped = plane * first.layout.page_bytes
    return replace(first, offsets=[offset + skipped for offset in first.offsets], is_implied=True)


def _stored_planes(file: BinaryIO, parsed: Any, page: Page, is_alone: bool) -> int:
    """ImageJ beyond 4 GB, MetaMorph and tifffile's `truncate` store further planes with no directories."""
    layout, start = page.layout, page.offsets[0]
    if layout.compression != 1 or layout.tiled:
        return 1
    description = page.directory.value(file, Tag.DESCRIPTION)
    with refusing("damaged: its description does not give the number of planes"):
        if description.startswith(b"{") and b'"truncated": true' in description:
            count = int(prod(map(int, json.loads(description.rstrip(b"\0 "))["shape"])) // layout.page.size)
        elif is_alone and layout.page.is_stk:
            count = int(parsed.stk_metadata["NumberPlanes"])
        elif is_alone and layout.page.is_imagej:
            count = int(parsed.imagej_metadata.get("images", 1))
        else:
            return 1
    present, spare = divmod(max(0, file_size(file) - start), layout.page_bytes)
    # A tool that saves one page of a stack may keep its description. Only its tags can follow the pixels.
    if (
        count < 2
        or (present == 1 and spare <= _ALIGNMENT)
        or start < page.directory.offset < start + count * layout.page_bytes
    ):
        return 1
    if present < count:
        raise UnreadableError(f"truncated: it has {present:,} of {count:,} planes")
    return count
