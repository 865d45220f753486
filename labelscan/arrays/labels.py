"""What can be asked of an array of labels, wherever its memory is."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan.arrays.encoding import Encoding
from labelscan.model import Counts, Number, Shape


@dataclass(frozen=True)
class Survey:
    """The labels that are not ignored, in brief. The bounds mean nothing if none is kept."""

    kept: bool
    whole: bool
    lowest: Number
    highest: Number  # nan if there is one, and `lowest` then means nothing

    @staticmethod
    def from_native(encoding: Encoding, kept: int, fractions: int, *bounds: int) -> "Survey":
        lowest, highest = encoding.decode(np.array(bounds, np.uint64)).tolist()
        return Survey(kept > 0, fractions == 0, lowest, highest)

    def is_between(self, lowest: Number, highest: Number) -> bool:
        return not self.kept or (lowest <= self.lowest and self.highest <= highest)

    def fits(self, classes: int) -> bool:
        return self.whole and self.is_between(0, classes - 1)


class Labels(ABC):
    shape: Shape
    encoding: Encoding

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @abstractmethod
    def survey(self, ignore: tuple[int, ...] = ()) -> Survey:
        """One quick pass, in constant memory."""

    @abstractmethod
    def count(self) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """Every distinct value, ascending, and how often it occurs."""

    @abstractmethod
    def tally(self) -> Counts:
        """The counts as a census keeps them, which is bounded."""

    @abstractmethod
    def part(self, axis: int, start: int, stop: int) -> "Labels":
        """A view of a stretch along one axis."""
