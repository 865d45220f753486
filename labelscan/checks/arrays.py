"""The likely cause of one array's bad labels, by the same diagnosis as a scan."""

import re
from dataclasses import replace

from labelscan.checks import contents, leftovers, numbered, ranges
from labelscan.checks.arguments import too_few_classes, undeclared_ignore
from labelscan.model.census import Census, Sample
from labelscan.model.evidence import Evidence
from labelscan.model.findings import Finding
from labelscan.model.spec import Spec
from labelscan.model.traits import Header, Shape, Traits
from labelscan.model.values import Counts

_CAUSES = (
    numbered.unconverted_ids,
    numbered.binary_255,
    numbered.scaled_labels,
    numbered.one_based,
    numbered.sparse_ids,
    too_few_classes,
    undeclared_ignore,
    contents.instance_ids,
    leftovers.nodata,
    contents.interpolated,
    leftovers.stray_values,
    contents.not_a_mask,
    ranges.non_integer,
)
_IN_PYTHON = (
    (r"--classes \d+ --reduce-zero-label", "subtract 1"),
    (r"--(classes|ignore) (-?\d+)", r"\1=\2"),
    (r" \(--preset [\w-]+\)", ""),
    (r"(?:pass )?--reduce-zero-label", "reduce the labels"),
    (r"`labelscan fix --map`", "labelscan.remap"),
)


def likely_cause(counts: Counts, spec: Spec, shape: Shape | None = None) -> Finding | None:
    """The message is worded for Python callers. None where no cause is clear."""
    flat = shape is not None and len(shape) < 2
    traits = Traits("array", unit="label" if flat else "pixel")
    # Values past the census's limits are taken as out of range, which they nearly always are.
    evidence = Evidence(
        Census.of([Sample("", Header(shape or (1, 1), traits), counts)]), spec, recounted={0: 0}
    )
    for check in _CAUSES:
        if found := check(evidence):
            message = found.message
            for pattern, replacement in _IN_PYTHON:
                message = re.sub(pattern, replacement, message)
            return replace(found, message=message, paths=[])
    return None
