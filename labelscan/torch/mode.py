"""The guard, which sees each torch function that its thread calls.

Private names of torch are imported by name, so that a version without one fails here and not in mid-step.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import ContextDecorator, contextmanager
from typing import Any

import torch
from torch._C import _DisableTorchDispatch, _is_tracing
from torch._dynamo.symbolic_convert import tls
from torch._dynamo.utils import _get_error_on_graph_break
from torch.overrides import TorchFunctionMode

from labelscan.common import LabelError
from labelscan.torch.rules import RULES

# torch's operators also take NumPy's names for their arguments.
_NUMPY_NAMES = {"x": "input", "x1": "input", "a": "input", "axis": "dim"}
_TYPE_ERROR = re.compile("type|Long|int64|bool tensor|index tensor|not implemented for")


class Guard(TorchFunctionMode, ContextDecorator):
    """It has no state, so one guard can be entered again, and by several threads."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in RULES and not (torch.compiler.is_compiling() and _forbids_graph_breaks()):
            return _call_checked(func, args, kwargs or {})
        return func(*args, **kwargs) if kwargs else func(*args)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _forbids_graph_breaks() -> bool:
    """Whether a check would stop the code that is being traced from compiling. If so, warns."""
    tracer = getattr(tls, "current_tx", None)  # Set only in a thread that is compiling
    if not ((tracer and tracer.one_graph) or _get_error_on_graph_break()):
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
        doubts = RULES[func](*args, **{_NUMPY_NAMES.get(name, name): one for name, one in kwargs.items()})
    try:
        result = func(*args, **kwargs)
    except RuntimeError as error:
        if doubts.dtype and _TYPE_ERROR.search(str(error)):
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
