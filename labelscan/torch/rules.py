"""One rule for each guarded operator. A rule takes the operator's own arguments, and raises LabelError.

Which integer and float types torch accepts depends on its version and on the device, and it refuses the
others before it starts a kernel. So a rule only returns its doubt about a type, to explain such a refusal.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from labelscan.arrays import losses
from labelscan.arrays.ranges import check_range
from labelscan.errors import LabelError
from labelscan.spec import Spec
from labelscan.torch.tensors import TorchLabels, is_readable

Rule = Callable[..., str | None]


def _class_loss(check: Callable[[losses.Call], None]) -> Rule:
    def rule(
        input: Any, target: Any, weight: Any = None, *, ignore_index: int = -100, **options: Any
    ) -> str | None:
        if not (is_readable(input) and is_readable(target)):
            return None
        call = losses.Call(
            TorchLabels(input), TorchLabels(target), (int(ignore_index),), _reduction(**options)
        )
        check(call)
        if target.is_floating_point():
            return None
        if is_readable(weight) and weight.shape == (call.classes,) and call.reduction == "mean":
            _check_some_weight(weight, target, ignore_index)
        return _doubt_unless_long(target, "target")

    return rule


def _check_some_weight(weight: Tensor, target: Tensor, ignore_index: int) -> None:
    if weight.device != target.device or not target.numel() or weight.all():
        return
    classes = target.long()
    if not weight.detach()[classes[classes != ignore_index]].any():
        raise LabelError(
            "every class in the target has weight 0, so the mean loss is nan. "
            "Skip such a batch, or give those classes a small weight."
        )


def _binary_loss(check: Callable[[losses.Call], None]) -> Rule:
    def rule(input: Any, target: Any, weight: Any = None, **options: Any) -> str | None:
        if not (is_readable(input) and is_readable(target)):
            return None
        judged = target
        if check is losses.check_binary_cross_entropy_with_logits and _can_mask(weight, target):
            judged = target.detach().masked_fill(weight == 0, 0)
        call = losses.Call(TorchLabels(input), TorchLabels(judged), (), _reduction(**options))
        if target.requires_grad and not input.requires_grad and _is_hard_mask(input):
            raise LabelError(
                f"the input holds only 0 and 1, and the target has the gradient. {losses.SWAPPED}"
            )
        check(call)
        if target.dtype == input.dtype:
            return None
        return f"the target must have the input's dtype. {call} Convert it with target.to(input.dtype)."

    return rule


def _can_mask(weight: Any, target: Tensor) -> bool:
    """A weight of 0 is a valid way to leave void labels out."""
    if not is_readable(weight) or weight.device != target.device or weight.ndim > target.ndim:
        return False
    return all(
        own in (1, wanted) for own, wanted in zip(weight.shape[::-1], target.shape[::-1], strict=False)
    )


def _is_hard_mask(tensor: Tensor) -> bool:
    zeros, ones = tensor == 0, tensor == 1
    return bool(zeros.any() and ones.any() and (zeros | ones).all())


def _reduction(reduction: str = "mean", size_average: Any = None, reduce: Any = None, **_: Any) -> str:
    if size_average is None and reduce is None:
        return reduction
    return "none" if reduce is False else "sum" if size_average is False else "mean"


def _one_hot(input: Any, num_classes: Any = -1) -> str | None:
    if num_classes != -1:
        return _check_indices(input, int(num_classes), "labels")
    if not is_readable(input):
        return None
    # The width then follows the highest label, so only negative ones are wrong.
    highest = TorchLabels(input).survey().highest if not input.is_floating_point() else 0
    return _check_indices(input, max(int(highest), 0) + 1, "labels")


def _along_axis(input: Any, dim: Any = None, index: Any = None, *_: Any, **__: Any) -> str | None:
    if not is_readable(input) or not isinstance(dim, int):
        return None
    lengths = input.shape or (1,)
    return _check_indices(index, lengths[dim], "indices") if -len(lengths) <= dim < len(lengths) else None


def _embedding(input: Any, weight: Any, *_: Any, **__: Any) -> str | None:
    return _check_indices(input, weight.shape[0], "indices") if is_readable(weight) and weight.ndim else None


def _bare_embedding(weight: Any, indices: Any, *_: Any, **__: Any) -> str | None:
    return _embedding(indices, weight)


def _check_indices(indices: Any, end: int, noun: str) -> str | None:
    if not is_readable(indices) or end < 1:
        return None
    if not indices.is_floating_point():
        check_range(TorchLabels(indices), Spec(end), noun)
    return _doubt_unless_long(indices, noun)


def _doubt_unless_long(tensor: Tensor, noun: str) -> str | None:
    if tensor.dtype == torch.int64:
        return None
    return f"the {noun} must be int64, not {str(tensor.dtype).removeprefix('torch.')}. Convert with .long()."


_INDEXERS = ("gather", "scatter", "scatter_add", "scatter_reduce")

RULES: dict[Callable[..., Any], Rule] = {
    functional.cross_entropy: _class_loss(losses.check_cross_entropy),
    functional.nll_loss: _class_loss(losses.check_nll_loss),
    functional.binary_cross_entropy: _binary_loss(losses.check_binary_cross_entropy),
    functional.binary_cross_entropy_with_logits: _binary_loss(losses.check_binary_cross_entropy_with_logits),
    functional.one_hot: _one_hot,
    functional.embedding: _embedding,
    torch.embedding: _bare_embedding,
    **{getattr(owner, name): _along_axis for owner in (torch, Tensor) for name in _INDEXERS},
    **{getattr(Tensor, f"{name}_"): _along_axis for name in _INDEXERS[1:]},
}
