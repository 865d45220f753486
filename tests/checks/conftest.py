import shlex

import pytest
from click.testing import CliRunner

from labelscan.cli import labelscan as command_line


@pytest.fixture
def apply_fix():
    """Runs a finding's fix as a shell would split it, with --write added."""

    def apply(finding):
        program, *words = shlex.split(finding.fix)
        assert (program, words[0]) == ("labelscan", "fix")
        done = CliRunner().invoke(command_line, [*words, "--write"], standalone_mode=False)
        assert (done.exception, done.return_value) == (None, 0), done.output

    return apply
