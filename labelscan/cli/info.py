import platform

import click

from labelscan import __version__, _cpu
from labelscan.counting import gpu
from labelscan.counting.gpu_proof import open_proven_lanes
from labelscan.counting.pool import usable_cores


@click.command("info")
def command() -> int:
    """Say which processors a scan can use, and why."""
    gpus = gpu.find_gpus()
    click.echo(f"labelscan {__version__}, Python {platform.python_version()}, {platform.machine()}")
    click.echo(f"CPU:         {usable_cores()} threads, {_cpu.SIMD} code")
    click.echo(f"CUDA module: {'not built' if _cpu.CUDA_ABSENCE else 'built'}")
    if not gpus.names:
        click.echo(f"GPU:         none, as {gpus.absence}")
    any_works = False
    for device, name in gpus.names.items():
        try:
            open_proven_lanes(device)
        except gpu.GpuError as error:
            result = f"not used, as it failed the known-answer test: {error}"
        else:
            result, any_works = "passed the known-answer test", True
        click.echo(f"{f'GPU {device}:':13}{name}, {result}")
    click.echo(
        f"Scans use the CPU{', and GPUs too when there are many PNG files' if any_works else ' alone'}."
    )
    return 0
