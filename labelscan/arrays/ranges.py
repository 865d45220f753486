"""The range check on one array, and the words for what it finds."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan.arrays.labels import Labels
from labelscan.checks import all_checks
from labelscan.checks.check import Audience, Scope
from labelscan.checks.values.ranges import non_integer
from labelscan.common import LabelError, UsageError, amount, first_few
from labelscan.model import Census, Counts, Header, Sample, Shape, Spec, Traits, checked_spec
from labelscan.presets import resolve_spec
from labelscan.results import Evidence, Finding

DIVIDED_BY_255 = (
    "The mask was divided by 255, as transforms for images such as ToTensor() do. "
    "Load masks unscaled, as np.array(mask) does."
)
_SHOWN_VALUES = 6


def spec_with_classes(
    classes: int | None, ignore: int | Iterable[int] | None, preset: str | None = None
) -> Spec:
    spec = checked_spec(classes, ignore) if preset is None else resolve_spec(classes, ignore, preset)
    if spec.classes is None:
        raise UsageError("classes must be given, as without it no label is out of range")
    return spec


def check_range(labels: Labels, spec: Spec, operand: str | None = None) -> None:
    """Raises LabelError unless every label is in range.

    `operand` names labels that were passed to an operator, such as "indices". Their first axis is then the
    batch, and the spec is the operator's and not the user's.
    """
    classes = spec.classes
    assert classes is not None

    def is_fine(part: Labels) -> bool:
        return part.survey(spec.ignore).fits(classes)

    if is_fine(labels):
        return
    allowed = f"0 to {classes - 1}" + (f" (ignoring {first_few(spec.ignore)})" if spec.ignore else "")
    values, counts = labels.count()
    bad = spec.rejects(values)
    fault = "outside" if labels.survey(spec.ignore).whole else "not whole numbers from"
    listed = describe_values(labels, values[bad], counts[bad], f"{operand or 'labels'} are {fault} {allowed}")
    cause = _cause(labels, values, spec, Audience.LOSS if operand else Audience.PYTHON)
    raise LabelError(f"{listed} {describe_first(labels, is_fine, batched=bool(operand))}{cause}")


def describe_values(labels: Labels, values: NDArray[Any], counts: NDArray[np.int64], fault: str) -> str:
    """As in "40 of 100 labels are outside 0 to 1: 254 (30 times) and 255 (10 times)."."""
    shown = [
        f"{value!s} ({amount(count, 'time')})"
        for value, count in zip(values[:_SHOWN_VALUES], counts[:_SHOWN_VALUES].tolist(), strict=True)
    ]
    return (
        f"{int(counts.sum()):,} of {labels.size:,} {fault}: {first_few(shown, _SHOWN_VALUES, len(values))}."
    )


def describe_first(labels: Labels, is_fine: Callable[[Labels], bool], batched: bool) -> str:
    """Finds the first bad label by halving each axis, which takes no memory and works on any device."""
    position = []
    for axis, length in enumerate(labels.shape):
        start, stop = 0, length
        while stop - start > 1:
            middle = (start + stop) // 2
            start, stop = (middle, stop) if is_fine(labels.part(axis, start, middle)) else (start, middle)
        position.append(start)
        labels = labels.part(axis, start, stop)
    first = f"The first is {labels.count()[0][0]!s}"
    if not position:
        return f"{first}."
    batch = f", in batch index {position[0]}" if batched else ""
    return f"{first} at position {tuple(position) if position[1:] else position[0]}{batch}."


def look_divided_by_255(values: NDArray[Any]) -> bool:
    """Whether ascending distinct values are small class numbers over 255, within bfloat16's rounding."""
    if values.dtype.kind != "f" or not len(values) or not 0 <= values[0] <= values[-1] <= 1:
        return False
    scaled = values.astype(np.float64) * 255
    return bool(
        np.any((scaled > 0) & (scaled < 32)) and np.allclose(scaled, scaled.round(), rtol=2**-8, atol=0)
    )


def _cause(labels: Labels, values: NDArray[Any], spec: Spec, audience: Audience) -> str:
    if look_divided_by_255(values):
        return f"\nLikely cause: {DIVIDED_BY_255}"
    finding = likely_cause(labels.tally(), spec, labels.shape, audience)
    return f"\nLikely cause ({finding.code}): {finding.message}" if finding else ""


def likely_cause(counts: Counts, spec: Spec, shape: Shape, audience: Audience) -> Finding | None:
    """By the same diagnosis as a scan. None where no cause is clear."""
    traits = Traits("array", unit="label" if len(shape) < 2 else "pixel")
    # Values past the census's limits are taken as out of range, which they nearly always are.
    evidence = Evidence(Census.of([Sample("", Header(shape, traits), counts)]), spec, recounted={0: 0})
    causes = [check for check in all_checks().values() if check.scope is Scope.CAUSE or check is non_integer]
    return next(filter(None, (check.run(evidence, audience) for check in causes)), None)
