"""The spec: which label values are allowed."""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan.common import UsageError
from labelscan.model.values import Flags, Integers, Kind, Value

VOID = 255  # What most datasets and loaders ignore, and what a loader that reduces labels makes of 0


@dataclass(frozen=True)
class Spec:
    """A value is in range when it is a whole number in [0, classes) or listed in `ignore`.

    The fields describe what the loader yields. With `reduce_zero_label` the files store something else,
    which `stored_classes` and `stored_ignore` describe.
    """

    classes: int | None = None  # Without it, no value is out of range.
    ignore: tuple[int, ...] = ()
    names: Mapping[int, str] = field(default_factory=dict)
    preset: str | None = None
    file: str | None = None  # The spec file it was read from
    reduce_zero_label: bool = False
    colours: Mapping[str, int] = field(default_factory=dict)  # From "#rrggbb" to a class or ignore value
    channels: int = 0  # How many images each label needs, where nnU-Net's dataset.json says so
    columns: int = 0  # Of each YOLO row, where data.yaml says so
    keypoints: bool = False  # Those columns are a box and its keypoints.
    expected: range | None = None  # The stored classes that should occur, where not all should
    arguments: tuple[str, ...] = field(default=(), compare=False)  # The flags that ask for this spec

    @property
    def stored_classes(self) -> range:
        """The stored value of each class."""
        first = int(self.reduce_zero_label)
        return range(first, first + (self.classes or 0))

    @property
    def stored_ignore(self) -> tuple[int, ...]:
        """The stored values that the loss ignores."""
        if not self.reduce_zero_label:
            return self.ignore
        return tuple(sorted({0, VOID, *(value + 1 for value in self.ignore if value != VOID)}))

    def class_of(self, stored: Value) -> int | None:
        """The class that a stored value trains, or None if it is ignored or out of range."""
        if isinstance(stored, int) and stored in self.stored_classes and stored not in self.stored_ignore:
            return stored - self.stored_classes.start
        return None

    def allows(self, stored: Value) -> bool:
        is_class = isinstance(stored, int) and stored in self.stored_classes
        return self.classes is None or is_class or stored in self.stored_ignore

    def loaded(self, stored: Value) -> Value:
        """One stored value as the loader yields it."""
        if not self.reduce_zero_label or not isinstance(stored, int):
            return stored
        return VOID if stored in (0, VOID) else stored - 1

    def name_of(self, stored: Value) -> str | None:
        if isinstance(stored, int) and (self.classes is None or stored in self.stored_classes):
            return self.names.get(stored - self.stored_classes.start)
        return None

    def as_loaded(self, kinds: NDArray[np.uint8], values: Integers) -> NDArray[np.int64]:
        """Stored values as the loader yields them."""
        loaded = values.astype(np.int64)
        if not self.reduce_zero_label:
            return loaded
        reduced = np.where((loaded == 0) | (loaded == VOID), VOID, loaded - 1)
        return np.where(kinds == Kind.WHOLE.value, reduced, loaded)

    def in_range(self, kinds: NDArray[np.uint8], values: Integers) -> Flags:
        """Judges stored values."""
        if self.classes is None:
            return np.ones(len(values), bool)
        allowed = (values >= self.stored_classes.start) & (values < self.stored_classes.stop)
        large = np.zeros(len(values), bool)
        for value in self.stored_ignore:
            if value < 2**63:
                allowed |= values == value
            else:
                large |= (values == value - 2**64) & (kinds == Kind.LARGE)
        return np.asarray(allowed & (kinds == Kind.WHOLE.value) | large)

    def rejects(self, labels: NDArray[Any]) -> Flags:
        """Which of an array's stored labels are out of range."""
        whole = np.ones(labels.shape, bool)
        if labels.dtype.kind == "f":
            whole = (np.abs(labels) < np.float64(2**63)) & (labels == np.floor(labels))
        values = np.where(whole, labels, 0).astype(np.int64).ravel()
        kinds = np.where((values < 0) & (labels.dtype.kind == "u"), Kind.LARGE, Kind.WHOLE).astype(np.uint8)
        return ~(whole & self.in_range(kinds, values).reshape(labels.shape))

    def is_uniform_between(self, lowest: int | float, highest: int | float) -> bool:
        """Whether the stored whole numbers from `lowest` to `highest` are all in range or all out of it."""
        first, end = self.stored_classes.start, self.stored_classes.stop
        if self.classes is None or first <= lowest <= highest < end:
            return True
        meets_classes = lowest < end and highest >= first
        return not meets_classes and not any(lowest <= value <= highest for value in self.stored_ignore)

    def to_json(self) -> dict[str, Any]:
        optional = {
            "names": {str(number): name for number, name in self.names.items()},
            "preset": self.preset,
            "file": self.file,
            "reduce_zero_label": self.reduce_zero_label,
        }
        given = {key: value for key, value in optional.items() if value}
        return {"classes": self.classes, "ignore": list(self.ignore), **given}


def checked_spec(classes: int | None, ignore: int | Iterable[int] | None) -> Spec:
    """The spec for `classes` and `ignore` as a user gave them."""
    listed = () if ignore is None else ignore if isinstance(ignore, Iterable) else (ignore,)
    ignored = tuple(sorted({_whole("ignore", value, -(2**63), 2**64) for value in listed}))
    count = None if classes is None else _whole("classes", classes, 1, 2**63)
    arguments = [] if count is None else ["--classes", str(count)]
    for value in ignored:
        arguments += ["--ignore", str(value)]
    return Spec(count, ignored, arguments=tuple(arguments))


def _whole(name: str, value: Any, lowest: int, end: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise UsageError(f"{name} must be a whole number, not {value!r}") from None
    if not lowest <= number < end:
        bound = f"at least {lowest}" if number < lowest else f"below {end}"
        raise UsageError(f"{name} must be {bound}, not {number}")
    return number
