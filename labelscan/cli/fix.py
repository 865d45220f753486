import sys
from typing import Any

import click

from labelscan.api.fixes import fix
from labelscan.cli.options import engine_options, select_options, spec_options
from labelscan.counting import gpu
from labelscan.fixing.planning.examine import Fate
from labelscan.model.values import ROUND_TOLERANCE


@click.command("fix")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--map", "maps", metavar="PAIRS|PRESET|FILE", multiple=True, help="Such as 255:1,2:0 or cityscapes."
)
@click.option("--shift", metavar="K", type=int, help="Add K to all but the ignore values.")
@click.option("--threshold", metavar="T", type=float, help="1 from T upwards, and 0 below.")
@click.option("--round", is_flag=True, help=f"Round values within {ROUND_TOLERANCE} of a whole number.")
@click.option("--clamp", is_flag=True, help="Out-of-range values become the nearest class.")
@click.option("--to-ignore", is_flag=True, help="Out-of-range values become the ignore value.")
@click.option("--auto", is_flag=True, help="Apply a finding's fix, if it merges nothing and is no guess.")
@click.option("--write", is_flag=True, help="Change the files. Default: a dry run.")
@click.option("--out", metavar="DIR", help="Write a full copy to DIR.")
@click.option("--rename", metavar="OLD:NEW", help="Write beside the originals, with NEW for OLD in the name.")
@click.option("--force", is_flag=True, help="Go on where the fix seems mistaken.")
@select_options
@spec_options
@engine_options
def command(maps: tuple[str, ...], **arguments: Any) -> int:
    """Remap or clamp labels, with backups that `labelscan undo` restores."""
    gpu.owns_process = True
    report = fix(**arguments, mapping=",".join(maps) if maps else None, progress=sys.stderr.isatty())
    click.echo(str(report))
    if report.written and report.changed and not (arguments["out"] or arguments["rename"]):
        click.echo("The originals are in .labelscan/. `labelscan undo PATH` restores them.")
    # Photographs among masks are expected. With nothing else, they may be the labels after all.
    expected = {Fate.PHOTOGRAPH.value} if report.changed or report.already_converted else set()
    return int(not expected.issuperset(report.left_alone.values()))
