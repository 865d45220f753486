"""The result of a scan, as `labelscan.scan` returns it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import overload

import numpy as np

from labelscan.errors import LabelError
from labelscan.evidence import Evidence
from labelscan.findings import Finding
from labelscan.phrases import printable
from labelscan.traits import Shape
from labelscan.values import Other, Value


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


@dataclass(frozen=True)
class FileReport:
    path: str
    shape: Shape | None
    dtype: str | None
    values: list[Value]
    counts: list[int]
    out_of_range: int
    error: str | None
    other: Other | None


class Files(Sequence[FileReport]):
    """The files by path. Each is made when asked for, as a million of them would outweigh the census."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence

    def __len__(self) -> int:
        return len(self._evidence.census)

    @overload
    def __getitem__(self, index: int) -> FileReport: ...
    @overload
    def __getitem__(self, index: slice) -> list[FileReport]: ...
    def __getitem__(self, index: int | slice) -> FileReport | list[FileReport]:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        row = range(len(self))[index]
        sample = self._evidence.census[row]
        return FileReport(
            path=sample.path,
            shape=sample.header.shape,
            dtype=sample.header.traits.dtype,
            values=sample.counts.decoded(),
            counts=sample.counts.counts.tolist(),
            out_of_range=int(self._evidence.out_of_range[row]),
            error=sample.error,
            other=sample.counts.other,
        )


class Report:
    """What a scan found. `findings` lists errors first, and a cause before its symptoms."""

    def __init__(self, evidence: Evidence, findings: list[Finding]) -> None:
        self._evidence = evidence
        self.findings = findings
        self.files = Files(evidence)

    @property
    def ok(self) -> bool:
        """No finding is an error."""
        return all(finding.severity != "error" for finding in self.findings)

    @cached_property
    def summary(self) -> Summary:
        evidence = self._evidence
        return Summary(
            files=len(evidence.census),
            files_out_of_range=int(np.count_nonzero(evidence.out_of_range)),
            out_of_range=int(evidence.out_of_range.sum()),
            unreadable=int(evidence.census.unreadable.sum()),
            skipped=evidence.listing.skipped_count,
        )

    def raise_for_errors(self) -> None:
        """Raises LabelError, with every error's message, unless the report is ok."""
        errors = [f"{one.code}: {printable(one.message)}" for one in self.findings if one.severity == "error"]
        if errors:
            raise LabelError("\n".join(errors))

    def __repr__(self) -> str:
        codes = ", ".join(finding.code for finding in self.findings) or "no findings"
        return f"<labelscan report on {len(self.files):,} files: {codes}>"
