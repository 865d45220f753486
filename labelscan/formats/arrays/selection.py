"""What .npy, .npz and HDF5 share: which array holds the labels, and which rows of a vector are bad."""

import re
from collections.abc import Iterable, Iterator, Mapping
from math import prod
from typing import Any

import numpy as np

from labelscan.common import UnreadableError, UsageError, first_few, printable
from labelscan.formats.io.flat import Blocks, check_label_type
from labelscan.formats.tables.row_locations import Block, IsBad, first_places
from labelscan.model import Header, Shape, Traits

Arrays = Mapping[str, tuple[Shape, np.dtype[Any]]]

_LABEL_WORDS = {"label", "mask", "seg", "segmentation", "annotation", "gt", "target", "y"}
_MOST_CANDIDATES = 12


def is_vector(shape: Shape) -> bool:
    return len(shape) == 1 or shape[1:] == (1,)


def array_header(format: str, shape: Shape, dtype: np.dtype[Any], key: str | None = None) -> Header:
    unit = "row" if is_vector(shape) else "pixel" if len(shape) <= 2 else "voxel"
    return Header(shape, Traits(format=format, dtype=dtype.name, unit=unit, key=key))


def choose_labels(path: str, arrays: Arrays, key: str | None) -> str:
    """The array named by `key`, or else the evident one."""
    if not arrays:
        raise UnreadableError("it holds no arrays")
    if key is not None:
        wanted = key.strip("/")
        found = [wanted] if wanted in arrays else [name for name in arrays if name.lower() == wanted.lower()]
        if len(found) != 1:
            raise UsageError(f"{printable(path)} has no array {key!r}; --key can be {_list(arrays, arrays)}")
        return found[0]
    named = [name for name in arrays if _LABEL_WORDS.issuperset(_words(name))]
    numeric = [name for name, (shape, dtype) in arrays.items() if shape and dtype.kind in "biuf"]
    named = named or [name for name in numeric if (_LABEL_WORDS - {"y"}).intersection(_words(name))]
    named = named or [name for name in numeric if "labels" in name.lower().split("/")]  # As in CREMI
    whole = [name for name in numeric if arrays[name][1].kind != "f"]
    evident = named or whole or numeric or list(arrays)
    if len(evident) == 1:
        return evident[0]
    if not numeric:
        check_label_type(arrays[evident[0]][1])
    raise UsageError(
        f"{printable(path)} holds several arrays; choose the labels with --key: "
        + _list([*evident, *numeric], arrays)
    )


def choose_image(arrays: Arrays) -> str:
    """The largest array, which is the one to compare a mask's shape with."""
    if not arrays:
        raise UnreadableError("it holds no arrays")
    return max(arrays, key=lambda name: prod(arrays[name][0]))


def bad_rows(blocks: Blocks, is_bad: IsBad) -> list[str]:
    """Numbered from 0, as the array is indexed."""

    def numbered() -> Iterator[Block]:
        start = 0
        for block in blocks:
            yield np.arange(start, start + len(block)), block
            start += len(block)

    return first_places("row", numbered(), is_bad)


def _words(name: str) -> list[str]:
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name.rpartition("/")[2])
    return [word.lower().removesuffix("s") for word in words] or [""]


def _list(names: Iterable[str], arrays: Arrays) -> str:
    described = [
        f"{printable(name)} ({arrays[name][1].name}, {' x '.join(map(str, arrays[name][0])) or 'scalar'})"
        for name in dict.fromkeys(names)
    ]
    return first_few(described, _MOST_CANDIDATES)
