import os

import click

from labelscan.common.phrases import amount, printable
from labelscan.fixing.journal.undo import drop_backups, undo_last
from labelscan.fixing.summary import left_alone_lines, size_text


@click.command("undo")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--drop-backups", "drop", is_flag=True, help="Restore nothing, and delete the originals for good."
)
def command(paths: tuple[str, ...], drop: bool) -> int:
    """Restore the files of the last fix, byte for byte."""
    if drop:
        click.echo(f"Dropped {size_text(drop_backups(paths))} of backups. The journal stays.")
        return 0
    undone = undo_last(paths)
    if undone.restored or not undone.removed:
        click.echo(f"Restored {amount(len(undone.restored), 'file')}.")
    if undone.removed:
        click.echo(f"Removed {amount(len(undone.removed), 'file')} that the fix had added.")
    left_alone = {os.path.relpath(path): reason for path, reason in undone.left_alone.items()}
    for line in left_alone_lines(left_alone, most=None):
        click.echo(printable(line))
    return int(bool(left_alone))
