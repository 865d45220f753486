"""Guards for PyTorch's losses and datasets. Only this package imports torch."""

try:
    import torch  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "labelscan.torch needs PyTorch: pip install 'labelscan[torch]'", name=error.name
    ) from error

from labelscan.torch.datasets import checked
from labelscan.torch.mode import guard
from labelscan.torch.scanning import scan_dataset

__all__ = ["checked", "guard", "scan_dataset"]
