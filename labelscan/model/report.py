"""The result of a scan, as `labelscan.scan` returns it."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, overload

import numpy as np
from numpy.typing import NDArray

from labelscan.common.errors import LabelError, UsageError
from labelscan.common.phrases import amount, printable
from labelscan.model.class_totals import ClassTotals, class_totals
from labelscan.model.decoders import DecoderCounts
from labelscan.model.evidence import Evidence
from labelscan.model.findings import Finding
from labelscan.model.traits import Shape
from labelscan.model.values import Other, Value, decode_values

if TYPE_CHECKING:
    import pandas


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
    """What a scan found. `findings` lists errors first, and a cause before its symptoms.

    `known` has the faults of files unchanged since the baseline, and `allowed` those that were waived.
    """

    def __init__(
        self,
        evidence: Evidence,
        findings: list[Finding],
        *,
        known: Sequence[Finding] = (),
        allowed: Sequence[Finding] = (),
        strict: bool = False,
    ) -> None:
        self._evidence = evidence
        self._strict = strict
        self.findings = findings
        self.known = list(known)
        self.allowed = list(allowed)
        self.files = Files(evidence)

    @property
    def ok(self) -> bool:
        """No finding is an error, nor in a strict scan a warning."""
        return not self._failures()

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

    @cached_property
    def decoders(self) -> DecoderCounts:
        """How many files each decoder answered. Only this depends on the device and the cache."""
        return DecoderCounts.of(self._evidence.census.decoders)

    def raise_for_errors(self) -> None:
        """Raises LabelError, with every error's message, unless the report is ok."""
        if failures := self._failures():
            raise LabelError("\n".join(f"{one.code}: {printable(one.message)}" for one in failures))

    def class_weights(self) -> NDArray[np.float32]:
        """One weight for each class, inverse to its frequency: total / (classes present * count).

        A class that is ignored or never occurs gets 0. Warns if bad labels or files had to be left out.
        """
        spec, census = self._evidence.spec, self._evidence.census
        if spec.classes is None:
            raise UsageError("class weights need the classes; scan with classes=, preset= or spec=")
        totals = self._totals.overall.take(~self._totals.bad).wholes()
        totals = totals.take((totals.values >= 0) & (totals.values < spec.classes))
        totals = totals.take(~np.isin(totals.values, spec.ignore))
        if left_out := int(census.sizes.sum() - self._totals.overall.counts[~self._totals.bad].sum()):
            warnings.warn(
                f"the weights leave out {amount(left_out, 'label')} of no known class", stacklevel=2
            )
        if unreadable := self.summary.unreadable:
            warnings.warn(f"the weights leave out {amount(unreadable, 'unreadable file')}", stacklevel=2)
        weights = np.zeros(spec.classes, np.float32)
        weights[totals.values] = totals.counts.sum() / (len(totals) * totals.counts.astype(np.float64))
        return weights

    def to_pandas(self) -> "pandas.DataFrame":
        """One row for each file, with the fields of `files` and its split."""
        try:
            import pandas
        except ImportError as error:
            raise UsageError("to_pandas needs pandas; install labelscan's [pandas] extra") from error
        evidence, census = self._evidence, self._evidence.census
        values, counts = decode_values(census.kinds, census.values), census.counts.tolist()
        owned = list(map(slice, census.offsets[:-1].tolist(), census.offsets[1:].tolist()))
        objects = {
            "path": census.paths,
            "split": evidence.splits.tolist(),
            "shape": census.shapes.tolist(),
            "dtype": [traits.dtype for traits in census.traits.tolist()],
            "values": list(map(values.__getitem__, owned)),
            "counts": list(map(counts.__getitem__, owned)),
            "error": census.errors.tolist(),
        }
        # As objects, since pandas' own strings cannot hold an undecodable file name.
        frame = pandas.DataFrame(
            {name: pandas.Series(items, dtype=object) for name, items in objects.items()}
        )
        frame.insert(6, "out_of_range", evidence.out_of_range)
        frame["other"] = census.sizes - census.count_per_file()
        return frame

    def _failures(self) -> list[Finding]:
        return [finding for finding in self.findings if self._strict or finding.severity == "error"]

    @cached_property
    def _totals(self) -> ClassTotals:
        return class_totals(self._evidence)

    # Python and notebooks look for these two views here, so they alone reach up to output/.
    def __str__(self) -> str:
        from labelscan.output import text

        stream = io.StringIO()
        text.write(self, stream, None)
        return stream.getvalue().rstrip("\n")

    def _repr_html_(self) -> str:
        from labelscan.output.html import notebook_view

        return notebook_view(self)

    def __repr__(self) -> str:
        codes = ", ".join(finding.code for finding in self.findings) or "no findings"
        return f"<labelscan report on {len(self.files):,} files: {codes}>"
