from pathlib import Path

from support import run

from labelscan.checks import all_checks
from labelscan.checks.support.explanations import explain, overview, page
from labelscan.model.findings import SEVERITIES


def test_every_code_has_a_cause_an_effect_and_a_cure():
    assert list(all_checks()) == list(SEVERITIES)
    for code in SEVERITIES:
        assert len(explain(code).split("\n\n")) >= 4, code
        assert code in overview()


def test_the_docs_page_is_current():
    written = (Path(__file__).parents[2] / "docs" / "findings.md").read_text()
    assert written == page() + "\n", "run: python -m labelscan.checks.support.explanations > docs/findings.md"


def test_the_command_takes_other_spellings_and_suggests_a_code():
    assert run("explain", "Color_Mask").stdout.startswith("colour-mask (error)")
    refused = run("explain", "binary")
    assert refused.returncode == 2
    assert "did you mean binary-255?" in refused.stderr
