"""What a fix does to a value."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan.common.errors import UsageError
from labelscan.model.spec import Spec
from labelscan.model.values import ROUND_TOLERANCE, Value, json_value


class Action:
    """Raises UsageError for a value that it refuses."""

    def value(self, old: Value) -> Value:
        raise NotImplementedError

    def to_json(self) -> dict[str, Any]:
        """The same for every spelling of one action."""
        raise NotImplementedError

    def takes_colours(self, values: Sequence[Value]) -> bool:
        """Whether a file with several channels and these values becomes one channel of indices."""
        return False

    def colour(self, old: Value) -> int:
        """The index of a colour, or of the grey that a number stands for."""
        raise NotImplementedError

    def index_type(self) -> str:
        """Of every mask that is made from colours."""
        return "uint8"

    def apply(self, labels: NDArray[Any]) -> NDArray[Any]:
        """For a block of a file whose values are too many to list."""
        values, places = np.unique(labels, return_inverse=True)
        olds = (int(old) if float(old).is_integer() else old for old in values.tolist())
        try:
            news = np.array([self.value(old) for old in olds], labels.dtype)
        except OverflowError:
            raise UsageError(f"a new value does not fit {labels.dtype.name}") from None
        return news[places].reshape(labels.shape)


@dataclass(frozen=True)
class Map(Action):
    pairs: Mapping[Value, int]  # By `json_value`, so that nan is found
    preset: str | None = None

    def value(self, old: Value) -> Value:
        if isinstance(old, float) and math.isfinite(old) and old not in self.pairs:
            # A float32 file holds 0.10000000149 where the user sees 0.1.
            fractions = (source for source in self.pairs if isinstance(source, float))
            return next((self.pairs[one] for one in fractions if float(np.float32(one)) == old), old)
        return self.pairs.get(json_value(old), old)

    def to_json(self) -> dict[str, Any]:
        moved = [[old, new] for old, new in self.pairs.items() if old != new]
        return {"map": sorted(moved, key=lambda pair: str(pair[0]))}

    def takes_colours(self, values: Sequence[Value]) -> bool:
        colours = sum(map(is_colour, self.pairs))
        if colours in (0, len(self.pairs)) or any(map(is_colour, values)):
            return colours > 0
        return all(self._index(value) is not None for value in values)

    def colour(self, old: Value) -> int:
        index = self._index(old)
        if index is None:
            raise UsageError(
                f"the map does not list the colour {_spellings(old)[0]}; give every colour an index"
            )
        return index

    def index_type(self) -> str:
        return "uint8" if all(new < 256 for old, new in self.pairs.items() if is_colour(old)) else "uint16"

    def _index(self, old: Value) -> int | None:
        return next((self.pairs[one] for one in _spellings(old) if one in self.pairs), None)


@dataclass(frozen=True)
class Shift(Action):
    by: int
    staying: tuple[int, ...]

    def value(self, old: Value) -> Value:
        if isinstance(old, float) and math.isfinite(old):
            raise UsageError(f"{old} is not a whole number; use --round before --shift")
        return old + self.by if isinstance(old, int) and old not in self.staying else old

    def to_json(self) -> dict[str, Any]:
        return {"shift": self.by, "ignore": list(self.staying)}


@dataclass(frozen=True)
class Threshold(Action):
    level: float
    staying: tuple[int, ...]

    def value(self, old: Value) -> Value:
        if isinstance(old, str) or old in self.staying or math.isnan(old):
            return old
        return int(old >= self.level)

    def to_json(self) -> dict[str, Any]:
        return {"threshold": self.level, "ignore": list(self.staying)}

    def takes_colours(self, values: Sequence[Value]) -> bool:
        return any(map(is_colour, values))

    def colour(self, old: Value) -> int:
        return int(brightness(old) >= self.level)

    def apply(self, labels: NDArray[Any]) -> NDArray[Any]:
        stays = np.isin(labels, self.staying) | np.isnan(labels)
        return np.where(stays, labels, labels >= np.float64(self.level)).astype(labels.dtype)


@dataclass(frozen=True)
class Round(Action):
    def value(self, old: Value) -> Value:
        if not isinstance(old, float) or not math.isfinite(old):
            return old
        if abs(old - round(old)) > ROUND_TOLERANCE:
            raise UsageError(
                f"{old:g} is further than {ROUND_TOLERANCE} from a whole number, so these labels were "
                "interpolated and rounding would invent classes; resample them with nearest neighbour"
            )
        return round(old)

    def to_json(self) -> dict[str, Any]:
        return {"round": True}

    def apply(self, labels: NDArray[Any]) -> NDArray[Any]:
        finite = labels[np.isfinite(labels)]
        if finite.size:
            self.value(finite[np.abs(finite - np.rint(finite)).argmax()].item())
        return (np.rint(labels) + 0).astype(labels.dtype) if labels.dtype.kind == "f" else labels


@dataclass(frozen=True)
class Clamp(Action):
    classes: range
    staying: tuple[int, ...]

    def value(self, old: Value) -> Value:
        if isinstance(old, str) or old in self.staying or math.isnan(old):
            return old
        return min(max(old, self.classes[0]), self.classes[-1])

    def to_json(self) -> dict[str, Any]:
        return {"clamp": [self.classes[0], self.classes[-1]], "ignore": list(self.staying)}


@dataclass(frozen=True)
class ToIgnore(Action):
    classes: range
    staying: tuple[int, ...]
    target: int

    def value(self, old: Value) -> Value:
        in_range = isinstance(old, int) and (old in self.classes or old in self.staying)
        return old if in_range or isinstance(old, str) else self.target

    def to_json(self) -> dict[str, Any]:
        classes = [self.classes[0], self.classes[-1]]
        return {"to-ignore": self.target, "classes": classes, "ignore": list(self.staying)}


def action_from_json(record: Mapping[str, Any]) -> Action:
    staying = tuple(record.get("ignore", ()))
    if "map" in record:
        return Map(dict(record["map"]))
    if "shift" in record:
        return Shift(record["shift"], staying)
    if "threshold" in record:
        return Threshold(record["threshold"], staying)
    if "round" in record:
        return Round()
    first, last = record.get("clamp") or record["classes"]
    classes = range(first, last + 1)
    return Clamp(classes, staying) if "clamp" in record else ToIgnore(classes, staying, record["to-ignore"])


def clamp_for(spec: Spec) -> Clamp:
    if spec.classes is None:
        raise UsageError("--clamp needs the range to clamp to; add --classes N")
    return Clamp(spec.stored_classes, spec.stored_ignore)


def to_ignore_for(spec: Spec) -> ToIgnore:
    if spec.classes is None or not spec.stored_ignore:
        raise UsageError("--to-ignore needs --classes N and --ignore V")
    if len(spec.stored_ignore) > 1 and not spec.reduce_zero_label:
        raise UsageError("--to-ignore needs exactly one --ignore value; with several, choose by --map")
    return ToIgnore(spec.stored_classes, spec.stored_ignore, spec.stored_ignore[0])


def is_colour(value: Value) -> bool:
    return isinstance(value, str) and value.startswith("#")


def has_alpha(value: Value) -> bool:
    return isinstance(value, str) and len(value) in (len("#rrggbbaa"), len("#rrrrggggbbbbaaaa"))


def brightness(value: Value) -> int | float:
    """A colour's brightest channel, or its alpha if that is lower. A number is its own."""
    if not isinstance(value, str):
        return value
    channels = [int(channel, 16) for channel in _channels(value)]
    return min([max(channels[:3]), *channels[3:]])


def _channels(colour: str) -> list[str]:
    digits = len(colour) // (4 if has_alpha(colour) else 3)
    return [colour[start : start + digits] for start in range(1, len(colour), digits)]


def _spellings(value: Value) -> list[str]:
    """The ways in which a map may name a file's colour: an opaque one with its alpha or without."""
    if not isinstance(value, str):
        greys = ["#" + f"{int(value):0{digits}x}" * 3 for digits in (2, 4) if value < 16**digits]
        return [spelling for grey in greys for spelling in _spellings(grey)]
    last = _channels(value)[-1]
    opaque = "f" * len(last)
    if not has_alpha(value):
        return [value, value + opaque]
    return [value, value.removesuffix(opaque)] if last == opaque else [value]
