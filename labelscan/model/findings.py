"""Findings, and the codes they can have."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Severity: TypeAlias = Literal["error", "warning"]

# In the order of a report: errors first, and a cause before its symptoms.
_ERRORS = """
    files-vanished unreadable empty-shard count-mismatch missing-label inconsistent-ids
    unconverted-ids binary-255 scaled-labels one-based sparse-ids undeclared-ignore too-few-classes
    colour-mask instance-ids nodata interpolated stray-values not-a-mask ignore-hides-class
    non-integer non-finite out-of-range missing-mask shape-mismatch
"""
_WARNINGS = """
    lossy-format drift loader-dependent mixed-encoding all-ignored missing-class empty-masks
    missing-image geometry-mismatch stray-files
"""
SEVERITIES: dict[str, Severity] = dict.fromkeys(_ERRORS.split(), "error")
SEVERITIES.update(dict.fromkeys(_WARNINGS.split(), "warning"))


@dataclass(frozen=True)
class Cure:
    """A rewrite that cures a finding's files."""

    action: tuple[str, ...]  # As `labelscan fix` takes it: ("--map", "255:1"), ("--round",)
    safe: bool  # It merges no classes and involves no guess, so --auto may apply it.


@dataclass(frozen=True)
class Finding:
    """One fault or cause, for the whole dataset. `fix` is a shell command: the cure, as a dry run."""

    code: str
    message: str
    paths: list[str] = field(repr=False)
    fix: str | None = None
    _cure: Cure | None = field(default=None, repr=False)

    @property
    def severity(self) -> Severity:
        return SEVERITIES[self.code]
