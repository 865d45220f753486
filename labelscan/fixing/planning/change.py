"""An action as it applies to one file, and the counts that the file must have afterwards."""

from collections import Counter as Tally
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan.arrays.remapping import Remapper
from labelscan.common.errors import UsageError
from labelscan.fixing.planning.actions import Action, Clamp, Threshold, has_alpha, is_colour
from labelscan.formats import format_of
from labelscan.formats.base import Piece, Sink, Source
from labelscan.model.census import Sample
from labelscan.model.counter import Counter
from labelscan.model.listing import Selection
from labelscan.model.values import Counts, Other, Value, json_value

_INDEX_LIMITS = (0, 65535)


@dataclass(frozen=True)
class Outcome:
    """A file's counts, in a form that compares."""

    counts: dict[Value, int]  # By `json_value`
    other: Other | None = None

    @staticmethod
    def of(counts: Counts) -> "Outcome":
        values = map(json_value, counts.decoded())
        return Outcome(dict(zip(values, counts.counts.tolist(), strict=True)), counts.other)


class FileChange:
    """The `Change` that a format's rewriter is given. Raises UsageError where the action refuses the file."""

    def __init__(self, action: Action, sample: Sample) -> None:
        self._action = action
        self._sample = sample
        self.olds = sample.counts.decoded()
        traits = sample.header.traits
        # Whether a JPEG's channels are equal is chance, and its siblings must all end up alike.
        by_chance = traits.lossy and isinstance(action, Threshold)
        self.takes_colours = traits.channels > 1 and (by_chance or action.takes_colours(self.olds))
        self.news = list(map(action.colour if self.takes_colours else action.value, self.olds))
        self.is_listed = sample.counts.other is None
        if self.takes_colours and not self.is_listed and not isinstance(action, Threshold):
            raise UsageError("it has too many colours for a map to list")

    def moves(self) -> list[tuple[Value, Value, int]]:
        """Each listed value that changes, with what it becomes and its count."""
        rows = zip(self.olds, self.news, self._sample.counts.counts.tolist(), strict=True)
        return [row for row in rows if row[0] is not row[1] and row[0] != row[1]]

    def listed_outcome(self) -> Outcome:
        counts: Tally[Value] = Tally()
        for new, count in zip(self.news, self._sample.counts.counts.tolist(), strict=True):
            counts[json_value(new)] += count
        return Outcome(dict(counts))

    def read_outcome(self, selection: Selection) -> tuple[Outcome, int]:
        """The new counts, and how many labels change, for a file whose values are not all listed."""
        source, sink = Source(self._sample.path), _ChangingSink(self)
        format_of(source).read(source, selection, sink)
        return Outcome.of(sink.counter.counts()), sink.changed

    def check_fit(self, limits: tuple[int, int] | None) -> None:
        """`limits` are the format's own, where it has any."""
        traits = self._sample.header.traits
        kind = f"{traits.bits}-bit {traits.format}" if traits.bits else f"{traits.dtype} {traits.format}"
        lowest, highest = limits or _limits(traits.dtype or "int64", traits.bits)
        if self.takes_colours:
            kind, (lowest, highest) = "an index mask", limits or _INDEX_LIMITS
        # Scaled values are stored anew without their slope, so all of them must fit.
        pairs = (
            zip(self.olds, self.news, strict=True) if traits.scaling else (move[:2] for move in self.moves())
        )
        other = self._sample.counts.other
        ends = [other.lowest, other.highest] if other and not self.takes_colours else []
        for old, new in [*pairs, *((end, self.apply_value(end)) for end in ends)]:
            if isinstance(new, float) and traits.scaling and np.dtype(traits.dtype).kind != "f":
                raise UsageError(f"{new} would stay, and {kind} holds only whole numbers; use --round first")
            if isinstance(new, int) and not lowest <= new <= highest:
                raise UsageError(
                    f"{old} cannot become {new}, because {kind} holds only {lowest} to {highest}; "
                    "choose another target, or save the labels with a wider type first"
                )

    def apply(self, labels: NDArray[Any]) -> NDArray[Any]:
        return self._remapper.apply(labels) if self.is_listed else self._action.apply(labels)

    def apply_colours(self, pixels: NDArray[Any]) -> NDArray[Any]:
        channels = [pixels[..., channel] for channel in ((0, 1, 2) if pixels.shape[-1] > 2 else (0, 0, 0))]
        alpha = [pixels[..., -1]] if has_alpha(self.olds[0]) else []  # A census leaves out a constant one.
        if isinstance(self._action, Threshold):
            levels = np.minimum.reduce([np.maximum.reduce(channels), *alpha])
            return np.asarray(levels >= self._action.level, np.uint8)
        channels = [*channels, *alpha] if is_colour(self.olds[0]) else channels[:1]
        packed = channels[0].astype(f"u{4 * pixels.itemsize}")
        for channel in channels[1:]:
            packed <<= 8 * pixels.itemsize
            packed |= channel
        return self._remapper.apply(packed).astype(self._action.index_type())

    def apply_value(self, value: Value) -> Value:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if isinstance(self._action, Clamp | Threshold) and self.is_listed and value not in self._present:
            return value  # An unused nodata value must not come to name a class.
        try:
            return self._action.value(value)
        except UsageError:  # Only metadata gets here: the plan has tried every label.
            return value

    @cached_property
    def _present(self) -> set[Value]:
        return set(self.olds)

    @cached_property
    def _remapper(self) -> Remapper:
        return Remapper(
            {int(old[1:], 16) if isinstance(old, str) else old: int(new) for old, new, _ in self.moves()}
        )


def _limits(dtype: str, bits: int) -> tuple[int, int]:
    """The whole numbers that a type holds without gaps."""
    kind = np.dtype(dtype).kind
    if kind == "f":
        return -(2 << np.finfo(dtype).nmant), 2 << np.finfo(dtype).nmant
    if kind == "b":
        return 0, 1
    bits = bits or 8 * np.dtype(dtype).itemsize
    return (0, 2**bits - 1) if kind == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


class _ChangingSink:
    """Counts what a file's labels would become."""

    def __init__(self, change: FileChange) -> None:
        self._change = change
        self.counter = Counter()
        self.changed = 0

    def add(self, labels: NDArray[Any]) -> None:
        new = self._change.apply(labels)
        self.changed += int(np.count_nonzero((new != labels) & ~(np.isnan(new) & np.isnan(labels))))
        self.counter.add(new)

    def add_colours(self, pixels: NDArray[Any]) -> None:
        new = self._change.apply_colours(pixels)
        self.changed += new.size
        self.counter.add(new)

    def add_repeated(self, pixel: NDArray[Any], count: int) -> None:
        change = self._change
        new = change.apply_colours(pixel.reshape(1, -1)) if change.takes_colours else change.apply(pixel)
        self.changed += count * (not np.array_equal(new, pixel, equal_nan=True))
        self.counter.add_repeated(new, count)

    def spread(self, read_piece: Callable[[Piece, Sink], None], pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            read_piece(piece, self)
