"""Counting, checking and remapping labels that are already in memory."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan.arrays import losses
from labelscan.arrays.libraries import as_labels, is_from, remapped
from labelscan.arrays.ranges import check_range, spec_with_classes
from labelscan.arrays.remapping import Remapper
from labelscan.common import UsageError
from labelscan.model import checked_spec

_LOSSES = {
    "cross_entropy": losses.check_cross_entropy,
    "nll_loss": losses.check_nll_loss,
    "binary_cross_entropy": losses.check_binary_cross_entropy,
    "binary_cross_entropy_with_logits": losses.check_binary_cross_entropy_with_logits,
}


def count(labels: Any) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The distinct values of an array or tensor, ascending, and how often each occurs.

    A CUDA tensor is counted on its own device. The results are always NumPy arrays.

    >>> count(np.array([[0, 255], [0, 0]], np.uint8))
    (array([  0, 255], dtype=uint8), array([3, 1]))
    """
    return as_labels(labels).count()


def check(labels: Any, classes: int, *, ignore: int | Iterable[int] | None = None) -> None:
    """Raises LabelError unless every label is a whole number in [0, classes) or listed in `ignore`."""
    check_range(as_labels(labels), spec_with_classes(classes, ignore))


def remap(labels: Any, mapping: Mapping[Any, Any]) -> Any:
    """A copy of an array or tensor, of the same type and on the same device, with values replaced.

    The pairs apply at once, and unlisted values stay. UsageError means that a target does not fit the dtype.

    >>> remap(np.array([0, 1, 255]), {255: 1, 1: 2})
    array([0, 2, 1])
    """
    return remapped(labels, Remapper(mapping))


def check_loss_inputs(
    logits: Any, target: Any, *, ignore: int | Iterable[int] | None = None, loss: str = "cross_entropy"
) -> None:
    """Raises LabelError unless the dtypes, shapes and values suit the loss, for arrays of any library.

    `loss` may also be "nll_loss", "binary_cross_entropy" or "binary_cross_entropy_with_logits". The classes
    are on axis 1 of the logits or, outside PyTorch, on the last axis. `ignore` applies to class numbers.
    """
    if loss not in _LOSSES:
        raise UsageError(f"loss must be one of {', '.join(_LOSSES)}, not {loss!r}")
    call = losses.Call(as_labels(logits), as_labels(target), checked_spec(None, ignore).ignore)
    if not is_from("torch", target):
        call = replace(call, casts=losses.NUMPY_CASTS)
    if not is_from("torch", logits) and not loss.startswith("binary"):
        call = _in_other_conventions(call, target)
    _LOSSES[loss](call)


def _in_other_conventions(call: losses.Call, target: Any) -> losses.Call:
    """JAX and Paddle put the classes last, and Paddle lets the target keep that axis with length 1."""
    axes = len(call.output.shape)
    if axes < 2:
        return call
    for axis in (1, axes - 1):
        placed = replace(call, class_axis=axis)
        wanted = placed.index_shape
        if call.target.shape == wanted:
            return placed
        if is_from("paddle", target) and call.target.shape == (*wanted[:axis], 1, *wanted[axis:]):
            return replace(placed, target=as_labels(target.squeeze(axis)))
    return call
