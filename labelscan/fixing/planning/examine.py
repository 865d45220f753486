"""Decides what a fix does with one file."""

import os
from dataclasses import dataclass
from enum import Enum, auto

from labelscan.common import UsageError
from labelscan.fixing.colours import is_colour
from labelscan.fixing.journal.history import File, History, Standing
from labelscan.fixing.planning.answers import Answers
from labelscan.fixing.planning.change import FileChange, Outcome, Rules
from labelscan.fixing.planning.destinations import Places
from labelscan.formats.format import Outlook
from labelscan.formats.registry import format_in, rewrite_refusal
from labelscan.model import Sample, Selection
from labelscan.storage import Source

_DOUBTS = {
    Standing.ONLY_PATH: "it has changed since this fix met it",
    Standing.ONLY_BYTES: "it equals a result of this fix, so it is a converted copy or raw by chance",
    Standing.OTHER_KEY: "this fix has converted another array or column of it",
    Standing.REVERSED: "this fix converted it, and later ones put its values back",
}

_NEARLY_ALL = 0.9


class Fate(Enum):
    CHANGE = auto()
    UNCHANGED = auto()
    CONVERTED = auto()
    MOVED = auto()  # Converted, under another path
    PHOTOGRAPH = auto()
    LEFT_ALONE = auto()  # It may need the fix.


@dataclass(frozen=True)
class Verdict:
    fate: Fate
    change: FileChange | None = None  # For a file that will change, or needs no change
    reason: str = ""  # Why it is left alone
    suffix: str | None = None  # Of the result, where that has another format
    outcome: Outcome | None = None  # With the labels that change, only where it took a second read to tell
    changed: int = 0


@dataclass(frozen=True)
class Examiner:
    """Raises UsageError, without the path, where a file rules out the whole fix."""

    rules: Rules
    selection: Selection
    places: Places
    history: History
    answers: Answers
    pictures: set[str]  # From `busy_files`

    def examine(self, sample: Sample, file: File, standing: Standing) -> Verdict:
        is_raw = sample.path in self.answers.raw
        # A script that keeps its --raw must not convert again, so an answer never overrules the journal.
        if standing is Standing.CONVERTED or sample.path in self.answers.converted:
            return Verdict(Fate.CONVERTED)
        if standing is Standing.UNTOUCHED and self.history.was_changed_since(file):
            return Verdict(Fate.CONVERTED)
        if standing is Standing.MOVED and not is_raw:
            return Verdict(Fate.MOVED)
        if sample.path in self.pictures and not self._is_vouched_for(sample):
            return Verdict(Fate.PHOTOGRAPH)
        doubt = None if is_raw else _DOUBTS.get(standing)
        question = Verdict(Fate.LEFT_ALONE, reason=f"{doubt}; answer with --raw or --converted PATTERN")
        try:
            change = FileChange(self.rules, sample)
        except UsageError:
            if doubt:  # A converted file may well hold values that the map does not list.
                return question
            raise
        if not change.takes_colours and any(map(is_colour, change.olds)):
            reason = "holds colours, which only a --map of colours or --threshold converts"
            return Verdict(Fate.LEFT_ALONE, reason=reason)
        if not change.alters():
            return Verdict(Fate.UNCHANGED, change)
        if doubt:
            return question
        verdict = self._rewritten(sample, change)
        if verdict.fate is Fate.CHANGE and not is_raw and standing is not Standing.RAW:
            self._check_raw(file, change)
        return verdict

    def _check_raw(self, file: File, change: FileChange) -> None:
        if pair := self.history.repeated_pair(file, change.moves()):
            raise UsageError(
                f"an earlier fix turned {pair[0]} into {pair[1]} here, and this one would do so again to its "
                "results. Undo that fix first, or answer with --raw or --converted PATTERN"
            )
        if not change.takes_colours and not change.shown:
            self.rules.action.check_raw(change.olds, self.rules.spec)

    def _is_vouched_for(self, sample: Sample) -> bool:
        """Whether the spec or the action knows so many of a picture's values that they must be labels."""
        spec, counts = self.rules.spec, sample.counts
        known = spec.classes and not counts.other and spec.in_range(counts.kinds, counts.values).mean()
        return bool(known and known >= _NEARLY_ALL) or self.rules.action.vouches_for(sample)

    def _rewritten(self, sample: Sample, change: FileChange) -> Verdict:
        traits = sample.header.traits
        if refusal := rewrite_refusal(traits, change.takes_colours, bool(sample.container)):
            raise UsageError(refusal)
        outlook = self._outlook(sample, change)
        change.check_fit(outlook.limits)
        if change.is_listed:
            return Verdict(Fate.CHANGE, change, suffix=outlook.suffix)
        outcome, changed = change.read_outcome(self.selection)
        if not changed:
            return Verdict(Fate.UNCHANGED)
        return Verdict(Fate.CHANGE, change, suffix=outlook.suffix, outcome=outcome, changed=changed)

    def _outlook(self, sample: Sample, change: FileChange) -> Outlook:
        source = Source(sample.path)
        reader = format_in(sample.header.traits).reader
        if reader.outlook is None:
            return Outlook()
        outlook = reader.outlook(source, self.selection, sample.header.traits, change)
        if outlook.suffix is None or sample.path.lower().endswith(outlook.suffix):
            return Outlook(limits=outlook.limits)
        if self.places.in_place and os.path.islink(sample.path):
            raise UsageError(f"this link would break when its file becomes a {outlook.suffix}; use --out")
        return outlook
