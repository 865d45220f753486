"""What classification losses require of their inputs, in any framework. Each check raises LabelError."""

import math
from dataclasses import dataclass

import numpy as np

from labelscan.arrays.labels import Labels
from labelscan.arrays.ranges import (
    DIVIDED_BY_255,
    check_range,
    describe_first,
    describe_values,
    look_divided_by_255,
)
from labelscan.common import LabelError, first_few
from labelscan.model import Shape, Spec

SWAPPED = "The arguments look swapped: the model's output comes first, and the target second."


@dataclass(frozen=True)
class Casts:
    """How a library spells the casts that the advice names."""

    integers: str
    floats: str


TORCH_CASTS = Casts(".long()", ".float()")
NUMPY_CASTS = Casts('.astype("int64")', '.astype("float32")')  # JAX, CuPy and Paddle spell them so too.


@dataclass(frozen=True)
class Call:
    """One call of a loss."""

    output: Labels  # The model's
    target: Labels
    ignore: tuple[int, ...] = ()
    reduction: str = "mean"
    class_axis: int = 1
    casts: Casts = TORCH_CASTS

    @property
    def classes(self) -> int:
        return self.output.shape[self._axis]

    @property
    def index_shape(self) -> Shape:
        """The shape of a target that holds class numbers."""
        return self.output.shape[: self._axis] + self.output.shape[self._axis + 1 :]

    @property
    def _axis(self) -> int:
        return min(self.class_axis, len(self.output.shape) - 1)

    def __str__(self) -> str:
        output, target = self.output, self.target
        return (
            f"The input is {output.encoding.name} of shape {output.shape}, "
            f"and the target {target.encoding.name} of shape {target.shape}."
        )


def check_cross_entropy(call: Call) -> None:
    _check_scores(call)
    # One sample against one candidate is how a contrastive loss meets a last batch of one.
    if call.classes == 1 and call.output.size > 1:
        raise LabelError(
            f"the input has one channel, so its softmax is always 1 and the loss always 0. {call} "
            "Give the model one channel for each class, or use binary_cross_entropy_with_logits."
        )
    if call.target.encoding.is_float and call.target.shape == call.output.shape:
        _check_reduced_soft_target(call)
        if call.classes < 255:  # With more, an even spread can be 1/255.
            _check_not_divided(call.target)
    else:
        _check_class_numbers(call)


def check_nll_loss(call: Call) -> None:
    _check_scores(call)
    _check_class_numbers(call)


def check_binary_cross_entropy(call: Call) -> None:
    _check_binary_form(call)
    if not call.output.survey().is_between(0, 1):
        advice = "For logits, use binary_cross_entropy_with_logits. If it is nan, the model has diverged."
        raise LabelError(f"{_outside_unit(call.output, 'input probabilities', 0)} {advice}")
    _check_probabilities(call.target, 0, call.casts)
    _check_not_divided(call.target)


def check_binary_cross_entropy_with_logits(call: Call) -> None:
    _check_binary_form(call)
    _check_reduced_soft_target(call)
    _check_not_divided(call.target)


def check_soft_target(target: Labels, casts: Casts = TORCH_CASTS) -> None:
    _check_probabilities(target, _slack(target), casts)


def holds_probabilities(target: Labels) -> bool:
    return target.survey().is_between(-_slack(target), 1 + _slack(target))


def _check_float_output(call: Call) -> None:
    if call.output.encoding.is_float:
        return
    if call.target.encoding.is_float and len(call.target.shape) >= len(call.output.shape):
        raise LabelError(f"the input holds no scores. {call} {SWAPPED}")
    raise LabelError(
        f"the input holds integer predictions, not scores. {call} "
        "Pass the model's output as it is, without argmax or a threshold."
    )


def _check_scores(call: Call) -> None:
    _check_float_output(call)
    output, target = call.output.shape, call.target.shape
    if call.target.encoding.is_float and len(target) > len(output):
        raise LabelError(f"the target has more axes than the input. {call} {SWAPPED}")
    if not output:
        raise LabelError(f"the input has no axis for the classes. {call}")


def _check_class_numbers(call: Call) -> None:
    target, wanted = call.target, call.index_shape
    faults = []
    if target.shape != wanted and (wanted, target.shape) != ((), (1,)):
        faults.append(f"the target must have shape {wanted}. {call} {_shape_advice(call)}".rstrip())
    if not target.encoding.is_integer:
        divided = look_divided_by_255(target.count()[0])
        advice = DIVIDED_BY_255 if divided else f"Convert it to int64, as with target{call.casts.integers}."
        faults.append(f"the target is {target.encoding.name}, but class numbers must be integers. {advice}")
    if faults:
        raise LabelError(" Also, ".join(faults))
    survey = target.survey(call.ignore)
    if not survey.fits(call.classes):
        check_range(target, Spec(call.classes, call.ignore), "target values")
    if not survey.kept and target.size and call.reduction == "mean":
        raise LabelError(
            f"all {target.size:,} target values are ignored ({first_few(call.ignore)}), so the mean "
            "loss is nan. Skip such a batch, or crop again until a sample has some labels."
        )


def _shape_advice(call: Call) -> str:
    output, target, wanted = call.output.shape, call.target.shape, call.index_shape
    for axis, length in reversed(list(enumerate(target))):  # A batch of one is no extra axis.
        if target[:axis] + target[axis + 1 :] != wanted:
            continue
        if length == 1:
            return f"Drop its extra axis with target.squeeze({axis})."
        if length == call.classes:
            return f"If it is one-hot, pass target.argmax({axis}). If it holds colours, map them to classes."
        return "If it holds colours, map them to class numbers."
    if target == output[:-1]:
        return "The classes must be on axis 1 of the input: pass input.movedim(-1, 1)."
    if target == output:
        return "The input needs an axis with one score for each class."
    return ""


def _check_binary_form(call: Call) -> None:
    _check_float_output(call)
    output, target = call.output.shape, call.target.shape
    if output != target:
        same = [length for length in output if length != 1] == [length for length in target if length != 1]
        advice = "Pass target.reshape(input.shape)." if same else "For class numbers, use cross_entropy."
        raise LabelError(f"the input and the target must have the same shape. {call} {advice}")


def _check_reduced_soft_target(call: Call) -> None:
    # Without a reduction the caller can still mask out the terms of void labels, as many do.
    if call.reduction != "none":
        check_soft_target(call.target, call.casts)


def _slack(target: Labels) -> float:
    """Rounding can take a mix of targets just past 1."""
    return 0.01 if target.encoding.stored.itemsize == 2 else 1e-4


def _check_probabilities(target: Labels, slack: float, casts: Casts) -> None:
    survey = target.survey()
    if survey.is_between(-slack, 1 + slack):
        return
    advice = "A target with the input's shape must hold probabilities."
    if survey.highest == 255:
        advice = (
            f"If 255 is the foreground, pass (target == 255){casts.floats}. If it marks void, mask those out."
        )
    elif survey.lowest == -1 and survey.highest <= 1:
        advice = (
            f"If the classes are -1 and 1, pass (target > 0){casts.floats}. If -1 is void, mask those out."
        )
    raise LabelError(f"{_outside_unit(target, 'target values', slack)} {advice}")


def _outside_unit(labels: Labels, noun: str, slack: float) -> str:
    values, counts = labels.count()
    numbers = values.astype(np.float64)
    bad = ~((numbers >= -slack) & (numbers <= 1 + slack))
    listed = describe_values(labels, values[bad], counts[bad], f"{noun} are outside [0, 1]")
    first = describe_first(labels, lambda part: part.survey().is_between(-slack, 1 + slack), batched=True)
    return f"{listed} {first}"


def _check_not_divided(target: Labels) -> None:
    survey = target.survey()
    if survey.lowest != 0 or not math.isclose(survey.highest, 1 / 255, rel_tol=2**-8):
        return
    # A resize leaves values in between. In 16 bits, though, a faint soft target can peak there by chance.
    if math.isclose(survey.highest, 1 / 255, rel_tol=1e-6) or len(target.count()[0]) == 2:
        raise LabelError(f"the target runs only from 0 to 1/255, so it has no foreground. {DIVIDED_BY_255}")
