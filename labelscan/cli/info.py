import platform

import click

from labelscan import __version__, _cpu
from labelscan.counting.gpu import find_gpus
from labelscan.counting.pool import usable_cores


@click.command("info")
def command() -> int:
    """Say which processors a scan can use, and why."""
    gpus = find_gpus()
    click.echo(f"labelscan {__version__}, Python {platform.python_version()}, {platform.machine()}")
    click.echo(f"CPU:         {usable_cores()} threads, {_cpu.SIMD} code")
    click.echo(f"CUDA module: {'not built' if _cpu.CUDA_ABSENCE else 'built'}")
    click.echo(f"GPU:         {', '.join(gpus.names) or f'none, as {gpus.absence}'}")
    click.echo(
        f"Scans use the CPU{', and GPUs too when there are many PNG files' if gpus.names else ' alone'}."
    )
    return 0
