"""From a census to a report."""

from labelscan.census import Census
from labelscan.checks import run_checks
from labelscan.engine.recount import recount_others
from labelscan.engine.schedule import Engine
from labelscan.evidence import Evidence
from labelscan.listing import Listing
from labelscan.report import Report
from labelscan.spec import Spec


def judge(census: Census, spec: Spec, listing: Listing, engine: Engine) -> Report:
    evidence = Evidence(census, spec, listing, recount_others(census, spec, listing.selection, engine.jobs))
    return Report(evidence, run_checks(evidence))
