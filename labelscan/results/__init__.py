"""What checks are given, and what they find."""

from labelscan.results.evidence import BaselineDiff, Evidence, other_in_range
from labelscan.results.findings import Cure, Finding, Severity, Unchecked
from labelscan.results.result import Numbers, Result
