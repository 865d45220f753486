"""Guards for PyTorch's losses and datasets. Only this package imports torch."""

from typing import TYPE_CHECKING

try:
    import torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "labelscan.torch needs PyTorch: pip install 'labelscan[torch]'", name=error.name
    ) from error

from labelscan.common import UsageError
from labelscan.torch.datasets import checked
from labelscan.torch.scanning import scan_dataset

if TYPE_CHECKING:
    from labelscan.torch.mode import Guard

__all__ = ["checked", "guard", "scan_dataset"]


def guard() -> "Guard":
    """Makes losses and indexing operators raise LabelError on bad labels, before their kernel runs.

    Use it as `with guard():` or as `@guard()`. It covers cross_entropy, nll_loss, both binary
    cross-entropies, one_hot, scatter, gather and embedding, in the thread that enters it.
    """
    try:  # Not at the top: it loads the compiler, and only the guard needs torch's private names.
        from labelscan.torch.mode import Guard
    except (ImportError, AttributeError) as error:
        raise UsageError(
            f"guard() does not work with PyTorch {torch.__version__}: {error}. "
            "checked, scan_dataset and labelscan.check_loss_inputs still do."
        ) from error
    return Guard()
