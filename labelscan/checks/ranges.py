"""Values that no loss accepts."""

from labelscan.checks.registry import check
from labelscan.evidence import Evidence
from labelscan.findings import Finding
from labelscan.phrases import amount, first_few


@check("out-of-range")
def out_of_range(evidence: Evidence) -> Finding | None:
    """Some labels are neither a class nor an ignore value."""
    paths = evidence.census.paths_at(evidence.out_of_range > 0)
    if not paths or evidence.spec.classes is None:
        return None
    bad = evidence.census.totals.take(evidence.bad_totals)
    message = (
        f"{amount(int(evidence.out_of_range.sum()), 'label')} in {amount(len(paths), 'file')} outside "
        f"0 to {evidence.spec.classes - 1}: {first_few(bad.take(slice(8)).decoded(), 8, len(bad))}"
    )
    return Finding("out-of-range", message, paths)
