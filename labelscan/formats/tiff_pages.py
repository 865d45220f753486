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

from labelscan.errors import UnreadableError
from labelscan.formats.base import Source
from labelscan.formats.limits import MAX_PAGES, MAX_SEGMENTS, MAX_VALUES, check_count, check_shape
from labelscan.formats.streams import file_size
from labelscan.formats.tiff_directory import Directory, Tag, read_directories
from labelscan.formats.tiff_layout import Layout
from labelscan.traits import Header, Shape

# What tifffile would print about a damaged file is in the report instead.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

# Pages in which these agree share a layout, which saves parsing each page of a stack.
_LAYOUT_TAGS = (254, 255, 256, 257, 258, 259, 262, 266, 277, 278, 284, 292, 317, 320, 322, 323, 338, 339, 347)
_LAYOUT_TAGS_BEYOND_TIFF6 = (32997, 32998, Tag.NODATA)


@dataclass(frozen=True)
class Page:
    directory: Directory
    layout: Layout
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
        channels = first.samples * layers
        bands = (("bands", channels),) if channels > first.colours else ()  # Channels that are not colours
        traits = replace(first.traits(), pages=len(self.labels), channels=channels, details=bands)
        return Header((*stack, *first.shape) if is_even else None, traits)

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
            series = self.parsed.series[0]
            outer = list(zip(series.axes, series.shape, strict=True))[: -len(first.shape)]
        except Exception:  # The description is optional, and often stale.
            return (pages,), 1
        if prod(side for _, side in outer) != pages:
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
        with tifffile.TiffFile(file, name="labels.tif", offset=0, _multifile=False, is_lsm=False) as parsed:
            labels, overviews = _sort_pages(_pages(file, parsed, directories))
            if len(labels) == 1:
                labels += _implied_pages(file, parsed, labels[0])
            yield Tiff(file, parsed, labels, overviews, directories)


def _pages(file: BinaryIO, parsed: Any, directories: list[Directory]) -> list[Page]:
    pages, segments = [], 0
    layouts: dict[object, Layout] = {}
    codes = (*_LAYOUT_TAGS, *_LAYOUT_TAGS_BEYOND_TIFF6)
    for index, directory in enumerate(directories):
        key = tuple(map(directory.entries.get, codes))
        if key not in layouts:
            for code in directory.entries.keys() & codes:
                directory.value(file, code)  # tifffile would do without a tag that is cut off.
            file.seek(directory.offset)
            layouts[key] = Layout(tifffile.TiffPage(parsed, index) if index else parsed.pages.first)
        segments += layouts[key].cells * layouts[key].planes
        check_count(segments, "strips or tiles", MAX_SEGMENTS)
        pages.append(_page(file, directory, layouts[key]))
    return pages


def _page(file: BinaryIO, directory: Directory, layout: Layout) -> Page:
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
    for page in [page for page in pages if not page.layout.is_transparency_mask] or pages:
        is_smaller = bool(labels) and prod(page.layout.size) < prod(labels[-1].layout.size)
        if page.layout.is_overview or (page.directory.is_child and is_smaller):
            overviews.append(page)
        else:
            labels.append(page)
    return (labels, overviews) if labels else (overviews[:1], overviews[1:])


def _implied_pages(file: BinaryIO, parsed: Any, first: Page) -> list[Page]:
    """ImageJ beyond 4 GB, MetaMorph and tifffile's `truncate` store further planes with no directories."""
    layout = first.layout
    if layout.compression != 1 or layout.tiled:
        return []
    count = _declared_planes(parsed, layout)
    step = layout.size[0] * layout.size[1] * layout.row_bytes * layout.planes
    present = (file_size(file) - first.offsets[0]) // step
    if count < 2 or present < 2:  # A tool that saves one page of a stack may keep its description.
        return []
    if present < count:
        raise UnreadableError(f"truncated: it has {present:,} of {count:,} planes")
    check_count(count, "pages", MAX_PAGES)
    check_count(count * len(first.offsets), "strips", MAX_SEGMENTS)
    return [
        replace(first, offsets=[offset + plane * step for offset in first.offsets], is_implied=True)
        for plane in range(1, count)
    ]


def _declared_planes(parsed: Any, layout: Layout) -> int:
    page = layout.page
    if page.is_stk:
        return int(parsed.stk_metadata["NumberPlanes"])
    if page.is_imagej:
        return int(parsed.imagej_metadata.get("images", 1))
    if page.is_shaped and '"truncated": true' in page.shaped_description:
        return int(prod(json.loads(page.shaped_description)["shape"]) // page.size)
    return 1
