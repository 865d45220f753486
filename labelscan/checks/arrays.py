"""The likely cause of one array's bad labels, by the same diagnosis as a scan."""

from labelscan.checks import all_checks
from labelscan.checks.check import Audience, Scope
from labelscan.checks.values.ranges import non_integer
from labelscan.model import Census, Counts, Header, Sample, Shape, Spec, Traits
from labelscan.results import Evidence, Finding


def likely_cause(counts: Counts, spec: Spec, shape: Shape, audience: Audience) -> Finding | None:
    """None where no cause is clear."""
    traits = Traits("array", unit="label" if len(shape) < 2 else "pixel")
    # Values past the census's limits are taken as out of range, which they nearly always are.
    evidence = Evidence(Census.of([Sample("", Header(shape, traits), counts)]), spec, recounted={0: 0})
    causes = [check for check in all_checks().values() if check.scope is Scope.CAUSE or check is non_integer]
    return next(filter(None, (check.run(evidence, audience) for check in causes)), None)
