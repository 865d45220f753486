"""Adds up the decisions on a fix's files."""

from collections import Counter, defaultdict

from labelscan.fixing.colours import is_colour
from labelscan.fixing.planning.examine import Decision, Fate
from labelscan.fixing.summary import Move
from labelscan.model import Value, json_value


class Ledger:
    def __init__(self) -> None:
        self.paths: dict[Fate, list[str]] = defaultdict(list)
        self.reasons: dict[str, str] = {}  # Of the files left alone
        self.table: dict[Value, Value] = {}  # What becomes of each whole value and colour
        self.results: set[Value] = set()  # In the files that change
        self._files: Counter[tuple[Value | None, Value | None, bool]] = Counter()
        self._labels: Counter[tuple[Value | None, Value | None, bool]] = Counter()

    def add(self, path: str, decision: Decision, is_new_content: bool) -> None:
        """A second link to one content is not counted again."""
        self.paths[decision.fate].append(path)
        if decision.reason:
            self.reasons[path] = decision.reason
        if not is_new_content or (change := decision.change) is None:
            return
        changes = decision.fate is Fate.CHANGE
        if changes:
            self.results.update(decision.histogram.counts if decision.histogram else change.news)
        for stored, (old, new, count) in zip(change.olds, change.rows(), strict=True):
            moves = json_value(stored) != json_value(new)
            is_whole = isinstance(old, int) and not change.takes_colours
            if (changes or not moves) and (is_colour(old) or is_whole):
                self.table[old] = new
            if change.is_listed:
                self._count(json_value(old), json_value(new if changes else stored), changes and moves, count)
        if not change.is_listed:
            self._count(None, None, True, decision.changed)

    def _count(self, old: Value | None, new: Value | None, moves: bool, labels: int) -> None:
        self._files[old, new, moves] += 1
        self._labels[old, new, moves] += labels

    def values(self, moving: bool) -> list[Move]:
        """Those that change, or those that stay."""
        rows = (
            Move(*key[:2], files, self._labels[key]) for key, files in self._files.items() if key[2] == moving
        )
        return sorted(rows, key=Move.order)
