"""The CUDA module, which may be absent: which GPUs there are to use, and if none, why."""

from collections.abc import Callable
from dataclasses import dataclass

from labelscan import _cpu
from labelscan.formats.png.batches import Decoder


@dataclass(frozen=True)
class Gpus:
    names: tuple[str, ...] = ()
    absence: str = ""


def find_gpus() -> Gpus:
    if _cpu.CUDA_ABSENCE:
        return Gpus(absence=f"labelscan has no CUDA module: {_cpu.CUDA_ABSENCE}")
    from labelscan import _cuda

    if not _cuda.has_driver():
        return Gpus(absence="no NVIDIA driver is installed")
    try:
        names = tuple(map(_cuda.device_name, range(_cuda.device_count())))
    except _cuda.CudaError as error:
        return Gpus(absence=f"CUDA {_cuda.RUNTIME_VERSION // 1000} says: {error}")
    return Gpus(names) if names else Gpus(absence="the driver shows no GPU")


def open_lanes(device: int, abandoned: Callable[[], bool]) -> list[Decoder]:
    """All of one GPU's lanes at once, as pinning memory can wait for kernels that are running."""
    from labelscan import _cuda

    count = 0 if abandoned() else _cuda.lanes_for(device)
    return [_cuda.PngLane(device).count_pngs for _ in range(count) if not abandoned()]


def error_type() -> type[Exception]:
    from labelscan import _cuda

    return _cuda.CudaError
