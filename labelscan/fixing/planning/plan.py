"""The plan: every file that a fix will write or record, checked before any is touched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from labelscan.fixing.journal.history import History
from labelscan.fixing.journal.records import Entry, Seen
from labelscan.fixing.planning.change import Histogram, Rules
from labelscan.fixing.planning.destinations import Destinations
from labelscan.model import Census, Selection, Value


@dataclass(frozen=True, eq=False, slots=True)
class Job:
    """One new content, and the entries of all the names that get it."""

    path: str  # As the user knows it
    tree: str  # The named folder whose run it belongs to
    size: int
    links: int  # Hard links to the source
    row: int | None  # Of the census; None for a plain copy, and for a cache
    histogram: Histogram | None  # Kept only where it took a second read to predict
    entries: list[Entry] = field(default_factory=list)


@dataclass(frozen=True)
class Plan:
    rules: Rules
    selection: Selection
    destinations: Destinations
    history: History
    census: Census
    jobs: Sequence[Job]
    caches: Sequence[Job]  # They move to the store before any label changes.
    seen: Mapping[str, Sequence[Seen]]  # By named folder
    table: Mapping[Value, Value]  # What becomes of each whole value and colour
