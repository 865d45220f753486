"""The guard, which sees each torch function that its thread calls."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import overrides

from labelscan.errors import LabelError
from labelscan.torch.rules import RULES

_has_torch_function = overrides.has_torch_function


@contextmanager
def guard() -> Iterator[None]:
    """Makes losses and indexing operators raise LabelError on bad labels, before their kernel runs.

    Use it as `with guard():` or as `@guard()`. It covers cross_entropy, nll_loss, both binary
    cross-entropies, one_hot, scatter, gather and embedding, in the thread that enters it.
    """
    with _FUSED_ATTENTION, _Guard():
        yield


class _Guard(overrides.TorchFunctionMode):
    def __init__(self) -> None:
        # Not at import, because these load the compiler, which a DataLoader's workers do not need.
        self._call_checked = torch.compiler.disable(_call_checked)
        torch.compiler.assume_constant_result(_forbids_graph_breaks)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in RULES and not (torch.compiler.is_compiling() and _forbids_graph_breaks()):
            return self._call_checked(func, args, kwargs or {})
        return func(*args, **(kwargs or {}))


def _forbids_graph_breaks() -> bool:
    """Whether the code being traced has fullgraph=True, under which a check would stop it compiling."""
    from torch._dynamo.symbolic_convert import tls

    return bool(getattr(getattr(tls, "current_tx", None), "one_graph", False))


def _call_checked(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    if torch._C._is_tracing():
        return func(*args, **kwargs)
    try:
        doubt = RULES[func](*args, **kwargs)
    except LabelError as error:
        raise LabelError(f"{func.__name__}: {error}") from None
    try:
        return func(*args, **kwargs)
    except RuntimeError as error:
        if doubt and re.search("type|Long|int64", str(error)):
            raise LabelError(f"{func.__name__}: {doubt}") from error
        raise


class _FusedAttention:
    """Hides the guard from torch's transformer layers.

    They leave their fused inference path under any mode, and the plain path gives other numbers. They ask
    through `torch.overrides.has_torch_function`, so that is replaced for as long as any guard is on.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._guards = 0

    def __enter__(self) -> None:
        with self._lock:
            self._guards += 1
            overrides.has_torch_function = _has_other_torch_function

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._guards -= 1
            if not self._guards:
                overrides.has_torch_function = _has_torch_function


def _has_other_torch_function(args: Any) -> bool:
    if not torch.compiler.is_compiling() and isinstance(overrides._get_current_function_mode(), _Guard):
        with overrides._pop_mode_temporarily():
            return _has_other_torch_function(args)
    return _has_torch_function(args)


# So that TorchScript compiles those layers under the guard as it does without.
torch.jit._builtins._register_builtin(_has_other_torch_function, "aten::has_torch_function")
_FUSED_ATTENTION = _FusedAttention()
