"""Which of a file's arrays holds the labels."""

import re
from collections.abc import Iterable, Mapping
from math import prod
from typing import Any

import numpy as np

from labelscan.common import UnreadableError, UsageError, first_few, printable, shape_text
from labelscan.formats.io.flat import check_label_type
from labelscan.model import Header, Selection, Shape, Traits

Arrays = Mapping[str, tuple[Shape, np.dtype[Any]]]

_LABEL_WORDS = {"label", "mask", "seg", "segmentation", "annotation", "gt", "target", "y"}
_MOST_CANDIDATES = 12


def array_header(format: str, shape: Shape, dtype: np.dtype[Any], key: str | None = None) -> Header:
    unit = "row" if len(shape) == 1 or shape[1:] == (1,) else "pixel" if len(shape) <= 2 else "voxel"
    return Header(shape, Traits(format=format, dtype=dtype.name, unit=unit, key=key))


def choose_array(path: str, arrays: Arrays, selection: Selection | None) -> str:
    """The labels that the selection names, or else the evident ones. Without one, the image: the largest."""
    if not arrays:
        raise UnreadableError("it holds no arrays")
    if selection is None:
        return max(arrays, key=lambda name: prod(arrays[name][0]))
    if (key := selection.key) is not None:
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


def _words(name: str) -> list[str]:
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name.rpartition("/")[2])
    return [word.lower().removesuffix("s") for word in words] or [""]


def _list(names: Iterable[str], arrays: Arrays) -> str:
    described = [
        f"{printable(name)} ({arrays[name][1].name}, {shape_text(arrays[name][0]) or 'scalar'})"
        for name in dict.fromkeys(names)
    ]
    return first_few(described, _MOST_CANDIDATES)
