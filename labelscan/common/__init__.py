"""Errors, phrases and patterns, which every layer uses."""

from labelscan.common.errors import LabelError, Outage, UnreadableError, UsageError, import_extra
from labelscan.common.paths import is_within, with_ancestors
from labelscan.common.patterns import Patterns
from labelscan.common.phrases import amount, first_clauses, first_few, printable, shape_text
from labelscan.common.rows import LazyRows
