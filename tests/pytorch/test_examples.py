"""Runs each example of a page. The text below it is its output, in which "..." stands for anything."""

import doctest
import re
from pathlib import Path

import pytest
from position_support import save_scenes

from labelscan import LabelError, UsageError

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["pytorch.md", "recipes.md"])
def test_examples_print_what_the_page_shows(page, capsys):
    pytest.importorskip("torch")
    save_scenes(range(6), "train", "data")
    text = (DOCS / page).read_text()
    examples = re.findall(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", text, re.DOTALL)
    assert len(examples) == text.count("```python") > 0
    names = {}
    for code, shown in examples:
        try:
            exec(code, names)
        except (LabelError, UsageError) as error:
            print(f"{type(error).__name__}: {error}")
        printed = capsys.readouterr().out
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed
