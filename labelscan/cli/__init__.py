"""The command line: arguments in, one API call, exit status out."""

import os
import signal
import sys
import traceback
from importlib import import_module
from typing import NoReturn

import click

from labelscan import __version__
from labelscan.errors import UsageError
from labelscan.phrases import printable

COULD_NOT_RUN = 2
COMMANDS = ("scan", "fix", "undo", "merge", "explain", "demo", "info")  # Each is a module with `command`.


class Commands(click.Group):
    """Loads a command when it is used, and takes anything that is not a command for a scan."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        command: click.Command = import_module(f"labelscan.cli.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*COMMANDS, "-h", "--help", "--version"):
            args = ["scan", *args]
        return super().parse_args(ctx, args)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="labelscan %(version)s")
def labelscan() -> None:
    """Find and repair out-of-range labels in a whole dataset.

    \b
    labelscan /data/masks --classes 2     the same as `labelscan scan ...`

    Exit status: 0 no errors, 1 errors found, 2 the command could not run or refused to.
    """


def main() -> NoReturn:
    try:
        with labelscan.make_context("labelscan", sys.argv[1:]) as context:
            status = labelscan.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as finished:
        status = finished.exit_code
    except click.ClickException as error:
        error.show()
        status = COULD_NOT_RUN
    except KeyboardInterrupt:
        _die_of(signal.SIGINT)
    except BrokenPipeError:
        _die_of(signal.SIGPIPE)
    except (UsageError, OSError) as error:
        click.echo("labelscan: " + printable(str(error)), err=True)
        status = COULD_NOT_RUN
    except Exception:  # Python's own status for a crash, 1, would read as "errors found".
        traceback.print_exc()
        status = COULD_NOT_RUN
    sys.exit(status)


def _die_of(cause: signal.Signals) -> NoReturn:
    """Ends at once with the shell's status for that signal; workers may be stuck on a disk."""
    sys.stderr.flush()
    os._exit(128 + cause)
