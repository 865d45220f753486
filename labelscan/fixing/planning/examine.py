"""Decides what a fix does with one file."""

import os
from dataclasses import dataclass
from enum import Enum, auto

from labelscan.common.errors import UsageError
from labelscan.fixing.disk import content_hash
from labelscan.fixing.journal.history import History, Standing
from labelscan.fixing.planning.actions import Action, Map, Threshold, is_colour
from labelscan.fixing.planning.change import FileChange, Outcome
from labelscan.fixing.planning.destinations import Places
from labelscan.fixing.planning.photographs import is_photograph
from labelscan.formats import format_of
from labelscan.formats.base import Outlook, Source
from labelscan.formats.rewritable import encoding_refusal, kind_refusal
from labelscan.model.census import Sample
from labelscan.model.listing import Selection
from labelscan.model.spec import Spec


class Fate(Enum):
    """A text is the reason why a file that may need the fix is left alone."""

    CHANGE = auto()
    UNCHANGED = auto()
    CONVERTED = auto()
    COPY = auto()  # Of a converted file
    PHOTOGRAPH = "looks like a photograph; if these are labels, pass --classes N to cover them"
    COLOURS = "holds colours, which only a --map of colours or --threshold converts"
    AMBIGUOUS = "its content is both an original and a result of this fix; --force converts it"
    EDITED = "changed since this fix converted it, and may hold converted labels; --force converts it again"
    OVERTAKEN = "this fix ran here before, and would now move the results of a later one; --force converts it"


LEFT_ALONE = tuple(fate for fate in Fate if isinstance(fate.value, str))
_DOUBTFUL = (Fate.AMBIGUOUS, Fate.EDITED, Fate.OVERTAKEN)
_FATES = {
    Standing.CONVERTED: Fate.CONVERTED,
    Standing.COPY: Fate.COPY,
    Standing.AMBIGUOUS: Fate.AMBIGUOUS,
    Standing.EDITED: Fate.EDITED,
    Standing.OVERTAKEN: Fate.OVERTAKEN,
}


@dataclass(frozen=True)
class Verdict:
    fate: Fate
    content: str = ""  # The file's hash, and the rest too, only where it will change
    change: FileChange | None = None
    suffix: str | None = None  # Of the result, where that has another format
    outcome: Outcome | None = None  # With the labels that change, only where it took a second read to tell
    changed: int = 0


@dataclass(frozen=True)
class Examiner:
    """Raises UsageError, without the path, where a file rules out the whole fix."""

    action: Action
    spec: Spec
    selection: Selection
    places: Places
    history: History
    force: bool
    busy: set[str]  # From `busy_files`

    def examine(self, sample: Sample) -> Verdict:
        if is_photograph(sample, self.action, self.spec, self.busy):
            return Verdict(Fate.PHOTOGRAPH)
        change = FileChange(self.action, sample)
        if not change.takes_colours and any(map(is_colour, change.olds)):
            return Verdict(Fate.COLOURS)
        if not self._may_alter(sample, change):
            return self._unchanged(sample, change)
        traits = sample.header.traits
        if refusal := kind_refusal(sample.path, traits) or encoding_refusal(traits, change.takes_colours):
            raise UsageError(refusal)
        content = content_hash(sample.path) or ""
        if fate := self._earlier_fate(sample, change, content):
            return Verdict(fate)
        self._check_repetition(sample, change, content)
        outlook = self._outlook(sample, change)
        change.check_fit(outlook.limits)
        if change.is_listed:
            return Verdict(Fate.CHANGE, content, change, outlook.suffix)
        outcome, changed = change.read_outcome(self.selection)
        if not changed:
            return Verdict(Fate.UNCHANGED)
        return Verdict(Fate.CHANGE, content, change, outlook.suffix, outcome, changed)

    def _may_alter(self, sample: Sample, change: FileChange) -> bool:
        if isinstance(self.action, Threshold):
            if sample.header.traits.lossy:
                if ignored := {*change.olds} & {*self.action.staying}:
                    raise UsageError(
                        f"no exact value survives in a lossy file, so drop --ignore {min(ignored)}"
                    )
                return True
            if {*change.olds} <= {0, 1, *self.action.staying}:
                return False
        return change.takes_colours or not change.is_listed or bool(change.moves())

    def _unchanged(self, sample: Sample, change: FileChange) -> Verdict:
        known = self.history.runs and self._earlier_fate(sample, change, content_hash(sample.path) or "")
        return Verdict(Fate.CONVERTED if known == Fate.CONVERTED else Fate.UNCHANGED)

    def _earlier_fate(self, sample: Sample, change: FileChange, content: str) -> Fate | None:
        if not self.history.runs:
            return None
        real, key = self.places.real(sample.path), sample.header.traits.key
        fate = _FATES.get(self.history.standing(real, content, key, change.olds, change.moves()))
        return None if self.force and fate in _DOUBTFUL else fate

    def _check_repetition(self, sample: Sample, change: FileChange, content: str) -> None:
        if self.force:
            return
        real, key = self.places.real(sample.path), sample.header.traits.key
        if pair := self.history.repeated_pair(real, content, key, change.moves()):
            raise UsageError(
                f"an earlier fix turned {pair[0]} into {pair[1]} here, and this one would do so again to its "
                "results; undo that fix first, or pass --force"
            )
        if isinstance(self.action, Map) and self.action.preset and not change.takes_colours:
            results = set(self.action.pairs.values())
            if {*change.olds} <= results and (made := {*change.olds} - self.action.pairs.keys()):
                raise UsageError(
                    f"it holds {min(made)}, which raw {self.action.preset} labels never do, so it seems "
                    "to be converted already; --force converts it again"
                )

    def _outlook(self, sample: Sample, change: FileChange) -> Outlook:
        source = Source(sample.path)
        module = format_of(source)
        if not hasattr(module, "outlook"):
            return Outlook()
        outlook: Outlook = module.outlook(source, self.selection, sample.header.traits, change.takes_colours)
        if outlook.suffix is None or sample.path.lower().endswith(outlook.suffix):
            return Outlook(limits=outlook.limits)
        if self.places.in_place and os.path.islink(sample.path):
            raise UsageError(f"this link would break when its file becomes a {outlook.suffix}; use --out")
        return outlook
