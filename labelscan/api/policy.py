"""Which findings fail a run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from labelscan.api.arguments import as_strings
from labelscan.api.report import Report
from labelscan.checks import all_checks
from labelscan.common.errors import UsageError
from labelscan.results.evidence import Evidence
from labelscan.results.findings import Finding


@dataclass(frozen=True)
class FailPolicy:
    allow: frozenset[str]
    strict: bool

    @staticmethod
    def of(allow: str | Iterable[str] | None, strict: bool) -> "FailPolicy":
        listed = (code for codes in as_strings(allow) for code in codes.split(","))
        codes = [code.strip().lower().replace("_", "-") for code in listed if code.strip()]
        for code in codes:
            if code not in all_checks():
                from difflib import get_close_matches

                hint = "".join(
                    f"; did you mean {close}?" for close in get_close_matches(code, all_checks(), 1)
                )
                raise UsageError(f"--allow: there is no finding {code!r}{hint}")
        return FailPolicy(frozenset(codes), bool(strict))

    def report(
        self, evidence: Evidence, findings: Sequence[Finding], known: Sequence[Finding] = ()
    ) -> Report:
        kept = [finding for finding in findings if finding.code not in self.allow]
        allowed = [finding for finding in findings if finding.code in self.allow]
        return Report(evidence, kept, known=list(known), allowed=allowed, strict=self.strict)
