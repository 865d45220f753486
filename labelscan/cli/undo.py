import click

from labelscan.api.fixes import undo


@click.command("undo")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--drop-backups", is_flag=True, help="Restore nothing, and delete the originals for good.")
@click.option("--journal", metavar="DIR", help="Where the fix was told to keep its journal.")
def command(paths: tuple[str, ...], drop_backups: bool, journal: str | None) -> int:
    """Restore the files of the last fix, byte for byte."""
    report = undo(paths, journal=journal, drop_backups=drop_backups)
    click.echo(str(report))
    return int(bool(report.left_alone))
