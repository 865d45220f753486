"""Label values as columns: one byte for the kind and 64 bits for the value, so that none is rounded."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Number: TypeAlias = int | float
Value: TypeAlias = Number | str
"""A whole number, another number, or a colour such as "#0000ff"."""

ROUND_TOLERANCE = 0.05  # `fix --round` takes a fraction this near to a whole number for that number.

Integers: TypeAlias = NDArray[np.signedinteger[Any]]
Flags: TypeAlias = NDArray[np.bool_]


class Kind(IntEnum):
    """How to read a value's bits. Mirrors csrc/cpu/tally.h, and is stored in saved censuses."""

    WHOLE = 0  # int64, whatever type the file stores it in
    LARGE = 1  # uint64 beyond int64
    FLOAT = 2  # float64: a fraction, nan, an infinity, or beyond int64
    RGB = 3
    RGBA = 4
    RGB16 = 5
    RGBA16 = 6


_COLOUR_DIGITS: dict[int, int] = {Kind.RGB: 6, Kind.RGBA: 8, Kind.RGB16: 12, Kind.RGBA16: 16}


def decode_value(kind: int, bits: int) -> Value:
    if kind == Kind.WHOLE:
        return bits
    if kind == Kind.FLOAT:
        return float(np.int64(bits).view(np.float64))
    unsigned = bits % 2**64
    return unsigned if kind == Kind.LARGE else f"#{unsigned:0{_COLOUR_DIGITS[kind]}x}"


def decode_values(kinds: NDArray[np.uint8], values: Integers) -> list[Value]:
    if not kinds.any():
        return list(values.tolist())
    return list(map(decode_value, kinds.tolist(), values.tolist()))


def ascending_order(kinds: NDArray[np.uint8], values: Integers) -> NDArray[np.intp]:
    """Numbers ascend, then comes nan, then colours."""
    bits = values.astype(np.int64)
    size = np.select(
        [kinds == Kind.WHOLE, kinds == Kind.LARGE, kinds == Kind.FLOAT],
        [bits, bits.view(np.uint64), bits.view(np.float64)],
        np.nan,
    )
    return np.lexsort((bits.view(np.uint64), kinds, size))


def is_float(kinds: NDArray[np.uint8]) -> Flags:
    return np.asarray(kinds == Kind.FLOAT.value)


def numbers_of(kinds: NDArray[np.uint8], values: Integers) -> NDArray[np.float64]:
    if not kinds.any():
        return values.astype(np.float64)
    return np.where(is_float(kinds), values.astype(np.int64).view(np.float64), values)


def json_value(value: Value) -> Value:
    """JSON has no nan or infinity, so those become text."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def plain_value(value: Value) -> Value:
    """As a census holds it: 3.0 is 3."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


@dataclass(frozen=True)
class Other:
    """The sum of the values that a file has beyond the limits on distinct values."""

    count: int
    wholes: int  # How many of them are whole numbers, which might be in range.
    lowest: Value
    highest: Value


@dataclass(frozen=True)
class Counts:
    """The distinct values of one sample, ascending, and how often each occurs."""

    kinds: NDArray[np.uint8]
    values: Integers
    counts: Integers
    other: Other | None = None
    runs: int = 0  # Stretches of equal values in stored order; 0 where not known.

    def decoded(self) -> list[Value]:
        return decode_values(self.kinds, self.values)


NO_COUNTS = Counts(np.empty(0, np.uint8), np.empty(0, np.int64), np.empty(0, np.int64))
