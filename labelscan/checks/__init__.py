"""Evidence in, findings out. Checks are pure functions, and read no files."""

import pkgutil
from functools import cache
from importlib import import_module

from labelscan.checks.support.registry import CHECKS, Check
from labelscan.model.evidence import Evidence
from labelscan.model.findings import SEVERITIES, Finding


@cache
def all_checks() -> dict[str, Check]:
    """By code, in the order of a report."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return {code: CHECKS[code] for code in SEVERITIES if code in CHECKS}


def run_checks(evidence: Evidence) -> list[Finding]:
    return [finding for check in all_checks().values() if (finding := check(evidence))]
