"""The spec: which label values are allowed."""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan.errors import UsageError
from labelscan.values import Flags, Integers, Kind


@dataclass(frozen=True)
class Spec:
    """A value is in range when it is a whole number in [0, classes) or listed in `ignore`."""

    classes: int | None = None  # Without it, no value is out of range.
    ignore: tuple[int, ...] = ()
    names: Mapping[int, str] = field(default_factory=dict)
    preset: str | None = None
    file: str | None = None  # The spec file it was read from
    reduce_zero_label: bool = False

    def in_range(self, kinds: NDArray[np.uint8], values: Integers) -> Flags:
        """Judges stored values."""
        if self.classes is None:
            return np.ones(len(values), bool)
        allowed = (values >= 0) & (values < self.classes)
        large = np.zeros(len(values), bool)
        for value in self.ignore:
            if value < 2**63:
                allowed |= values == value
            else:
                large |= (values == value - 2**64) & (kinds == Kind.LARGE)
        return allowed & (kinds == Kind.WHOLE) | large

    def is_uniform_between(self, lowest: int | float, highest: int | float) -> bool:
        """Whether the stored whole numbers from `lowest` to `highest` are all in range or all out of it."""
        if self.classes is None or 0 <= lowest <= highest < self.classes:
            return True
        meets_classes = lowest < self.classes and highest >= 0
        return not meets_classes and not any(lowest <= value <= highest for value in self.ignore)

    def to_json(self) -> dict[str, Any]:
        return {"classes": self.classes, "ignore": list(self.ignore)}


def checked_spec(classes: int | None, ignore: int | Iterable[int] | None) -> Spec:
    """The spec for `classes` and `ignore` as a user gave them."""
    listed = () if ignore is None else ignore if isinstance(ignore, Iterable) else (ignore,)
    ignored = tuple(sorted({_whole("ignore", value, -(2**63), 2**64) for value in listed}))
    return Spec(None if classes is None else _whole("classes", classes, 1, 2**63), ignored)


def _whole(name: str, value: Any, lowest: int, end: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise UsageError(f"{name} must be a whole number, not {value!r}") from None
    if not lowest <= number < end:
        bound = f"at least {lowest}" if number < lowest else f"below {end}"
        raise UsageError(f"{name} must be {bound}, not {number}")
    return number
