"""What a check is. To add one, put a function with `@check` in any module below `labelscan.checks`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, TypeAlias

from labelscan.checks.advice import Advice, Audience
from labelscan.results.evidence import Evidence
from labelscan.results.findings import Cure, Finding, Severity


class Scope(Enum):
    """What a check must see. That decides where it runs, and when a baseline excuses its files."""

    FILE = auto()  # One file shows the fault. An unchanged file is excused.
    CAUSE = auto()  # Explains such faults. New files may change the diagnosis of old ones, without harm.
    CHANGE = auto()  # Compares with the baseline, so it is never excused.
    RELATION = auto()  # Involves other files. No shard reports it, and the baseline must have had it too.
    DATASET = auto()  # As RELATION, and a few named files do not report it either.

    @property
    def fits_a_shard(self) -> bool:
        return self in (Scope.FILE, Scope.CAUSE, Scope.CHANGE)


@dataclass(frozen=True)
class Fault:
    """What a check returns. The message is the text, followed by a sentence for each piece of advice."""

    text: str
    paths: list[str]
    advice: Sequence[Advice | str] = ()
    cure: Cure | None = None
    fix: str | None = None


Detector: TypeAlias = Callable[[Evidence], Fault | None]
Blame: TypeAlias = Literal["labels", "images", "nobody"]


@dataclass(frozen=True)
class Check:
    code: str
    severity: Severity
    scope: Scope
    rank: int  # Orders the findings of one severity: a cause comes before its symptoms.
    blames: Blame  # What a finding's paths are. With "nobody", they only show where it was seen.
    detect: Detector  # Its docstring is the text of `labelscan explain CODE`.

    def run(self, evidence: Evidence, audience: Audience = Audience.SHELL) -> Finding | None:
        if (fault := self.detect(evidence)) is None:
            return None
        advice = (one if isinstance(one, str) else one.worded(audience) for one in fault.advice)
        message = ". ".join(filter(None, [fault.text, *advice]))
        return Finding(self.code, self.severity, message, fault.paths, fault.fix, fault.cure)


def check(
    code: str, severity: Severity, scope: Scope, *, rank: int, blames: Blame = "labels"
) -> Callable[[Detector], Check]:
    return lambda detect: Check(code, severity, scope, rank, blames, detect)
