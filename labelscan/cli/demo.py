import shlex
import tempfile
from pathlib import Path

import click

from labelscan.api.scans import scan
from labelscan.cli.reporting import deliver


@click.command("demo")
def command() -> int:
    """Write a small faulty dataset to a temporary folder, and scan it."""
    from labelscan.cli.demo_dataset import CLASSES, write_dataset

    folder = Path(tempfile.mkdtemp(prefix="labelscan-"))
    write_dataset(folder)
    masks = str(folder / "masks")
    click.echo(f"$ labelscan {shlex.quote(masks)} --classes {len(CLASSES)}")
    deliver(scan(masks, len(CLASSES)))
    click.echo("\nThe files are kept, so try the fix: it is a dry run until you add --write.")
    return 0  # The fault is the point of the demo.
