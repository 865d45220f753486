"""Ties each finding code to its check and to its explanation."""

from collections.abc import Callable
from typing import TypeAlias

from labelscan.model.evidence import Evidence
from labelscan.model.findings import Finding

Check: TypeAlias = Callable[[Evidence], Finding | None]

CHECKS: dict[str, Check] = {}


def check(code: str) -> Callable[[Check], Check]:
    """Registers a pure function. Its docstring is the text of `labelscan explain CODE`."""

    def register(function: Check) -> Check:
        CHECKS[code] = function
        return function

    return register
