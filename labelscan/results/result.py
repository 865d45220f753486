"""The evidence of a scan, with its findings and its verdict."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np

from labelscan.model.decoders import DecoderCounts
from labelscan.results.class_totals import ClassTotals, class_totals
from labelscan.results.evidence import Evidence
from labelscan.results.findings import Finding


@dataclass(frozen=True, eq=False)
class Summary(Mapping[str, int]):
    """The dataset in five numbers, as attributes or by key."""

    files: int
    files_out_of_range: int
    out_of_range: int
    unreadable: int
    skipped: int

    def __getitem__(self, name: str) -> int:
        return int(vars(self)[name])

    def __iter__(self) -> Iterator[str]:
        return (field.name for field in fields(self))

    def __len__(self) -> int:
        return len(fields(self))


@dataclass(eq=False, repr=False)
class Result:
    evidence: Evidence
    findings: list[Finding]  # Errors come first, and a cause before its symptoms.
    known: list[Finding] = field(default_factory=list)  # The faults that the baseline had too
    allowed: list[Finding] = field(default_factory=list)  # Those that --allow waives
    strict: bool = False

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if self.strict or finding.severity == "error"]

    @cached_property
    def totals(self) -> ClassTotals:
        return class_totals(self.evidence)

    @property
    def ok(self) -> bool:
        """No finding is an error, nor in a strict scan a warning."""
        return not self.failures

    @cached_property
    def summary(self) -> Summary:
        evidence = self.evidence
        return Summary(
            files=len(evidence.census),
            files_out_of_range=int(np.count_nonzero(evidence.out_of_range)),
            out_of_range=int(evidence.out_of_range.sum()),
            unreadable=int(evidence.census.unreadable.sum()),
            skipped=evidence.listing.skipped_count,
        )

    @cached_property
    def decoders(self) -> DecoderCounts:
        """How many files each decoder answered. Only this depends on the device and the cache."""
        return DecoderCounts.of(self.evidence.census.decoders)
