"""The guard, which sees each torch function that its thread calls.

Private names of torch are imported by name, so that a version without one fails here and not in mid-step.
"""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import ContextDecorator, contextmanager
from typing import Any

import torch
from torch import overrides
from torch._C import _DisableTorchDispatch, _is_tracing
from torch._dynamo import utils as compiler_state
from torch._dynamo.symbolic_convert import tls
from torch._dynamo.variables.torch import TorchInGraphFunctionVariable
from torch.jit._builtins import _register_builtin
from torch.overrides import _get_current_function_mode, _pop_mode_temporarily

from labelscan.common.errors import LabelError
from labelscan.torch.rules import RULES


class Guard(overrides.TorchFunctionMode, ContextDecorator):
    """It has no state, so one guard can be entered again, and by several threads."""

    def __enter__(self) -> "Guard":
        super().__enter__()
        _FUSED_ATTENTION.keep()
        return self

    def __exit__(self, *raised: Any) -> None:
        _FUSED_ATTENTION.release()
        super().__exit__(*raised)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in RULES and not (torch.compiler.is_compiling() and _forbids_graph_breaks()):
            return _call_checked(func, args, kwargs or {})
        return func(*args, **kwargs) if kwargs else func(*args)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _forbids_graph_breaks() -> bool:
    """Whether a check would stop the code that is being traced from compiling. If so, warns."""
    whole = getattr(getattr(tls, "current_tx", None), "one_graph", False)
    if not (whole or getattr(compiler_state, "_get_error_on_graph_break", bool)()):
        return False
    warnings.warn(
        "labelscan cannot check labels inside code that forbids graph breaks, as fullgraph=True does",
        stacklevel=1,
    )
    return True


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _call_checked(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    if _is_tracing():
        return func(*args, **kwargs)
    with _checking(func):
        doubts = RULES[func](*args, **kwargs)
    try:
        result = func(*args, **kwargs)
    except RuntimeError as error:
        if doubts.dtype and re.search("type|Long|int64|applicable to index", str(error)):
            raise LabelError(f"{func.__name__}: {doubts.dtype}") from error
        raise
    if doubts.check_gradient and result.requires_grad:
        result.register_hook(_checking(func)(doubts.check_gradient))
    return result


@contextmanager
def _checking(func: Any) -> Iterator[None]:
    try:
        with _DisableTorchDispatch():  # Or tracers and selective checkpoints would record our operators.
            yield
    except LabelError as error:
        raise LabelError(f"{func.__name__}: {error}") from None


class _FusedAttention:
    """Hides the guard from torch's transformer layers.

    They leave their fused inference path under any mode, and the plain path gives other numbers. They ask
    through `torch.overrides.has_torch_function`, so that is replaced for as long as any guard is on.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._guards = 0
        self._replaced = overrides.has_torch_function
        # The compiler (except in 2.3) notes that function once and for good. It must find the real one.
        getattr(TorchInGraphFunctionVariable, "_get_handlers", dict)()
        _register_builtin(_has_other_torch_function, "aten::has_torch_function")  # For TorchScript

    def keep(self) -> None:
        with self._lock:
            if not self._guards:
                self._replaced = overrides.has_torch_function
                overrides.has_torch_function = _has_other_torch_function
            self._guards += 1

    def release(self) -> None:
        with self._lock:
            self._guards -= 1
            if not self._guards:
                overrides.has_torch_function = self._replaced


def _has_other_torch_function(args: Any) -> bool:
    if not torch.compiler.is_compiling() and isinstance(_get_current_function_mode(), Guard):
        with _pop_mode_temporarily():
            return _has_other_torch_function(args)
    return _has_torch_function(args)


_has_torch_function = overrides.has_torch_function
_FUSED_ATTENTION = _FusedAttention()
