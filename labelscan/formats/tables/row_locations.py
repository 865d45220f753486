"""Labels that have a place, such as a row or a record, by which a finding can point at them."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from labelscan.common import first_few
from labelscan.formats.format import Sink
from labelscan.model import Details, Flags, Number

Block: TypeAlias = tuple[NDArray[Any], NDArray[Any]]
"""The places of some labels, and the labels."""
IsBad: TypeAlias = Callable[[NDArray[Any]], Flags]

MOST_PLACES = 3
_BLOCK_LABELS = 1 << 14


class Gaps:
    """The samples that have no label."""

    def __init__(self, noun: str = "") -> None:
        self._noun = noun
        self._first: list[str] = []
        self.count = 0

    def note(self, *places: object) -> None:
        self.count += len(places)
        self._first += [
            f"{self._noun} {place}".lstrip() for place in places[: MOST_PLACES - len(self._first)]
        ]

    def details(self) -> Details:
        if not self.count:
            return ()
        return (("missing", self.count), ("missing_at", first_few(self._first, MOST_PLACES, self.count)))


def class_details(ids: Iterable[tuple[str, int]]) -> Details:
    """The names that a file gives to its ids, for comparing with other files."""
    return tuple((f"class:{name}", number) for name, number in ids)


def in_blocks(labels: Iterable[tuple[int, Number]]) -> Iterator[Block]:
    """Whole numbers must fit int64."""
    labels = iter(labels)
    while some := list(islice(labels, _BLOCK_LABELS)):
        places, numbers = zip(*some, strict=True)
        yield np.array(places), np.array(numbers)


def count_blocks(blocks: Iterable[Block], sink: Sink) -> tuple[int, str]:
    """How many labels there were, and the type that holds them all."""
    total, dtype = 0, "int64"
    for _, labels in blocks:
        sink.add(labels)
        total += labels.size
        if labels.dtype.kind == "f":
            dtype = "float64"
    return total, dtype


def first_places(noun: str | Callable[[int], str], blocks: Iterable[Block], is_bad: IsBad) -> list[str]:
    """As in "row 7 (255)": the first bad label of each of the first bad places."""
    found: dict[int, str] = {}
    for places, labels in blocks:
        bad = is_bad(labels)
        bad_places, firsts = np.unique(places[bad], return_index=True)
        for place, label in zip(bad_places.tolist(), labels[bad][firsts].tolist(), strict=True):
            shown = int(label) if label % 1 == 0 and abs(label) < 2**64 else label
            name = f"{noun} {place}" if isinstance(noun, str) else noun(place)
            found.setdefault(place, f"{name} ({shown})")
            if len(found) == MOST_PLACES:
                return list(found.values())
    return list(found.values())
