"""Finds the labels in a sample."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from labelscan.arrays.labels import Labels
from labelscan.arrays.libraries import as_labels
from labelscan.common import UsageError, first_few

Target: TypeAlias = int | str | Callable[[Any], Any] | None

_USUAL_KEYS = ("label", "labels", "mask", "masks", "target", "targets")


def pick_target(sample: Any, target: Target) -> Any:
    if callable(target):
        return target(sample)
    if target is None:
        return _evident_target(sample)
    if isinstance(target, str) and not isinstance(sample, Mapping) and hasattr(sample, target):
        return getattr(sample, target)
    # Indexing a bare tensor would pick one of its rows, and pass the others unchecked.
    if not hasattr(sample, "ndim"):
        try:
            return sample[target]
        except (LookupError, TypeError):
            pass
    raise UsageError(f"target={target!r} picks nothing from a sample that is {_outline(sample)}")


def labels_of(picked: Any) -> Labels:
    try:
        return as_labels(picked)
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"the target is {_outline(picked)}, not an array of numbers. "
            "Pass target= an index, a key or a function that picks the labels from a sample."
        ) from error


def _evident_target(sample: Any) -> Any:
    if isinstance(sample, Mapping):
        keys = [key for key in _USUAL_KEYS if key in sample]
        if len(keys) == 1:
            return sample[keys[0]]
    elif not isinstance(sample, tuple | list):
        return sample
    elif len(sample) in (1, 2):
        return sample[-1]
    raise UsageError(f"pass target= to say where the labels are in a sample that is {_outline(sample)}")


def _outline(sample: Any) -> str:
    kind = f"a {type(sample).__name__}"
    if isinstance(sample, Mapping):
        return f"{kind} with the keys {first_few([repr(key) for key in sample], 10)}"
    return f"{kind} of {len(sample)}" if isinstance(sample, tuple | list) else kind
