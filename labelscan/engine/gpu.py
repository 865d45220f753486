"""Whether there is a GPU to use, and if not, why."""

from dataclasses import dataclass

from labelscan import _cpu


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
