"""The report as one JSON object, streamed."""

import json
from typing import Any, TextIO

from labelscan.output.rows import Row, listed_rows, row_batches
from labelscan.report import Report

SCHEMA = 1


def write(report: Report, stream: TextIO, listed: str | None) -> None:
    evidence = report._evidence
    listing = evidence.listing
    head = {
        "schema": SCHEMA,
        "spec": evidence.spec.to_json(),
        "summary": dict(report.summary),
        "findings": [
            {
                "code": one.code,
                "severity": one.severity,
                "message": one.message,
                "paths": one.paths,
                "fix": one.fix,
            }
            for one in report.findings
        ],
        "notes": listing.notes,
        "skipped": [{"reason": reason, "paths": paths} for reason, paths in listing.skipped.items()],
    }
    stream.write(
        "{" + "".join(f'"{name}": {json.dumps(value)},\n ' for name, value in head.items()) + '"files": ['
    )
    separator = "\n  "
    for rows in row_batches(evidence, listed_rows(evidence, listed or "all")):
        stream.write(separator + ",\n  ".join(json.dumps(_entry(row)) for row in rows))
        separator = ",\n  "
    stream.write("]}\n")


def _entry(row: Row) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "path": row.path,
        "shape": row.shape,
        "dtype": row.traits.dtype,
        "values": row.values,
        "counts": row.counts,
        "out_of_range": row.out_of_range,
        "error": row.error,
    }
    if row.other:
        entry["other"] = {"count": row.other.count, "min": row.other.lowest, "max": row.other.highest}
    return entry
