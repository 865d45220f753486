import click

from labelscan.checks.support.explanations import explain, overview


@click.command("explain")
@click.argument("code", required=False)
def command(code: str | None) -> int:
    """Say what a finding means, and how to cure it.

    Without CODE, lists the codes.
    """
    click.echo(overview() if code is None else explain(code))
    return 0
