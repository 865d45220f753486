"""What `labelscan.fix` returns."""

from dataclasses import dataclass, field

from labelscan.common.phrases import amount, printable
from labelscan.model.values import Value

_MOST_ROWS = 40
_MOST_PATHS = 20


@dataclass(frozen=True)
class Move:
    """One value that changes. `old` and `new` are None for those that were too many to list."""

    old: Value | None
    new: Value | None
    files: int
    count: int


@dataclass
class FixReport:
    """What a fix did, or in a dry run would do."""

    written: bool = False
    changed: list[str] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    already_converted: list[str] = field(default_factory=list)
    left_alone: dict[str, str] = field(default_factory=dict)  # Files that may need the fix, with the reason
    bytes_needed: int = 0
    notes: list[str] = field(default_factory=list)
    _unit: str = "label"
    _unchanged: int = 0

    def __str__(self) -> str:
        lines = [*self._table(), self._totals()]
        lines += left_alone_lines(self.left_alone)
        lines += [f"note: {note}" for note in self.notes]
        if self.bytes_needed and not self.written:
            lines.append(
                f"Dry run; nothing was written. Disk space needed: about {size_text(self.bytes_needed)}."
            )
        return "\n".join(map(printable, lines))

    def __repr__(self) -> str:
        return f"<labelscan fix: {self._totals()}>"

    def _table(self) -> list[str]:
        if not self.moves:
            return []
        rows = [("from", "to", "files", f"{self._unit}s")]
        for move in self.moves[:_MOST_ROWS]:
            old, new = ("others", "") if move.old is None else (move.old, move.new)
            rows.append((str(old), str(new), f"{move.files:,}", f"{move.count:,}"))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in rows]
        if rest := self.moves[_MOST_ROWS:]:
            count = sum(move.count for move in rest)
            lines.append(f"and {amount(len(rest), 'more value')} in {amount(count, self._unit)}")
        return [*lines, ""]

    def _totals(self) -> str:
        labels = amount(sum(move.count for move in self.moves), self._unit)
        verb = "Changed" if self.written else "Would change"
        parts = [
            f"{verb} {labels} in {amount(len(self.changed), 'file')}" if self.changed else "Nothing to change"
        ]
        if self.already_converted:
            parts.append(f"{amount(len(self.already_converted), 'file')} already converted")
        if self._unchanged:
            parts.append(f"{amount(self._unchanged, 'file needs', 'files need')} no change")
        return "; ".join(parts) + "."


def left_alone_lines(reasons: dict[str, str], most: int | None = _MOST_PATHS) -> list[str]:
    lines = [f"left alone: {path}: {reason}" for path, reason in sorted(reasons.items())[:most]]
    if len(reasons) > len(lines):
        lines.append(f"left alone: {amount(len(reasons) - len(lines), 'more file')}")
    return lines


def size_text(size: int) -> str:
    unit, scale = next(
        ((unit, scale) for unit, scale in (("GB", 1e9), ("MB", 1e6)) if size >= scale), ("kB", 1e3)
    )
    return f"{size / scale:,.1f} {unit}" if size >= 1e3 else amount(size, "byte")
