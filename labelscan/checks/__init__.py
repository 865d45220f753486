"""Evidence in, findings out. Checks are pure functions, and read no files."""

import pkgutil
from functools import cache
from importlib import import_module

from labelscan.checks.check import Audience, Check, Scope
from labelscan.formats.registry import masks, of_family
from labelscan.results import Evidence, Finding


@cache
def all_checks() -> dict[str, Check]:
    """Every check in a module below this package, by code, in the order of a report."""
    modules = (import_module(module.name) for module in pkgutil.walk_packages(__path__, f"{__name__}."))
    found = {one for module in modules for one in vars(module).values() if isinstance(one, Check)}
    checks = {one.code: one for one in sorted(found, key=lambda one: (one.severity, one.rank, one.code))}
    assert len(checks) == len(found), "two checks have one code"
    return checks


def plain_code(typed: str) -> str:
    return typed.strip().lower().replace("_", "-").replace("color", "colour").rstrip(":")


def describe_unknown_code(code: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(code, all_checks(), 1)
    hint = f"did you mean {close[0]}?" if close else "`labelscan explain` lists them"
    return f"there is no finding code {code!r}; {hint}"


def run_checks(evidence: Evidence, audience: Audience = Audience.SHELL) -> list[Finding]:
    whole = not is_subset(evidence)
    checks = (check for check in all_checks().values() if whole or check.scope is not Scope.DATASET)
    return [finding for check in checks if (finding := check.run(evidence, audience))]


def is_subset(evidence: Evidence) -> bool:
    """Whether single samples were named one by one, as by pre-commit. A named table is a whole dataset."""
    census = evidence.census
    if not 0 < len(census) <= len(evidence.listing.roots) or not {*evidence.listing.roots} >= {*census.paths}:
        return False
    return bool((masks(census) | of_family(census, "sidecar")).any())
