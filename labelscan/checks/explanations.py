"""The checks' docstrings as the text of `labelscan explain`, and as the page docs/findings.md.

python -m labelscan.checks.explanations > docs/findings.md
"""

import inspect
import textwrap

from labelscan.checks import all_checks
from labelscan.errors import UsageError
from labelscan.findings import SEVERITIES

_WIDTH = 79
_INTRODUCTION = """\
# Finding codes

<!-- Generated from the checks' docstrings: python -m labelscan.checks.explanations > docs/findings.md -->

`labelscan explain CODE` prints the same text. Errors give exit status 1, and so do warnings with `--strict`.

A finding covers the whole dataset and lists its files in `paths`. A cause is named only where the values
support it; otherwise there is just `out-of-range`. Causes need a [spec](presets.md), and a scan names at most
one wrong numbering, so scan again after a fix.

A finding's `fix` is a dry run of [`labelscan fix`](fixing.md) on just the affected files; add `--write` to
apply it. There is none where the data is fine, the cure would be a guess, the files cannot be rewritten, or
naming them would take over 100,000 characters.
"""


def explain(code: str) -> str:
    wanted = code.strip().lower().replace("_", "-").replace("color", "colour").rstrip(":")
    if wanted not in all_checks():
        from difflib import get_close_matches

        close = get_close_matches(wanted, all_checks(), 1)
        hint = f"did you mean {close[0]}?" if close else "`labelscan explain` lists them"
        raise UsageError(f"there is no finding code {code!r}; {hint}")
    paragraphs = [_wrapped(paragraph) for paragraph in _paragraphs(wanted)]
    return "\n\n".join([f"{wanted} ({SEVERITIES[wanted]})", *paragraphs])


def overview() -> str:
    lines = (f"{code:<20}{SEVERITIES[code]:<9}{_paragraphs(code)[0]}" for code in all_checks())
    return "\n".join(textwrap.fill(line, _WIDTH, subsequent_indent=" " * 29) for line in lines)


def page() -> str:
    rows = [f"| [`{code}`](#{code}) | {SEVERITIES[code]} | {_paragraphs(code)[0]} |" for code in all_checks()]
    table = "\n".join(["| code | severity | meaning |", "|---|---|---|", *rows])
    sections = ["\n\n".join([f"## {code}", *_paragraphs(code)]) for code in all_checks()]
    return "\n\n".join([_INTRODUCTION.rstrip(), table, *sections])


def _paragraphs(code: str) -> list[str]:
    text = inspect.getdoc(all_checks()[code]) or "Its text is not available under python -OO."
    return [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, _WIDTH, break_on_hyphens=False, break_long_words=False)


if __name__ == "__main__":
    print(page())
