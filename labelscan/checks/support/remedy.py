"""Builds a finding that has a cure, with the command that applies it to the right files."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from labelscan.checks.diagnosis import diagnose
from labelscan.checks.support.selecting import select_files
from labelscan.common.phrases import amount
from labelscan.formats.rewritable import encoding_refusal
from labelscan.model.evidence import Evidence
from labelscan.model.findings import Cure, Finding
from labelscan.model.spec import VOID
from labelscan.model.traits import Traits
from labelscan.model.values import Flags, Value

_LONGEST_COMMAND = 100_000  # Linux passes at most 128 KiB to `sh -c`.


@dataclass(frozen=True)
class Remedy:
    cure: Cure
    affected: Flags  # Every file that the action would change or stumble over, whether or not it should
    results: tuple[int, ...] = ()  # Values that the files must be able to store
    ignore: tuple[int, ...] = ()  # Results that the spec does not ignore yet


def map_cure(mapping: Mapping[Value, int] | Mapping[int, int], safe: bool) -> Cure:
    pairs = ",".join(f"{source}:{target}" for source, target in mapping.items() if source != target)
    return Cure(("--map", pairs), safe)


def finding(evidence: Evidence, code: str, text: str, rows: Flags, remedy: Remedy | None = None) -> Finding:
    """The message starts with how many files it is about, unless that is all of them."""
    census = evidence.census
    paths = census.paths_at(rows)
    if len(paths) < len(census):
        text = f"in {len(paths):,} of {amount(len(census), 'file')}, {text}"
    if remedy is None:
        return Finding(code, text, paths)
    if not can_store(evidence, rows, remedy.results):
        return Finding(code, f"{text}. Save them in a type that holds the new values first", paths)
    fix = fix_command(evidence, rows, remedy)
    if fix is None and evidence.listing.roots:
        action = " ".join(remedy.cure.action)
        action = action if len(action) < 40 else remedy.cure.action[0]
        if read_only(evidence)[rows].any():
            text += f". These files cannot be rewritten; do the same as {action} at their source"
        else:
            text += f". One command cannot name them all; pass them to `labelscan fix {action}` in parts"
    return Finding(code, text, paths, fix, remedy.cure)


def fix_command(evidence: Evidence, rows: Flags, remedy: Remedy) -> str | None:
    census, listing = evidence.census, evidence.listing
    if not listing.roots or (fixed := read_only(evidence))[rows].any():
        return None
    spared = remedy.affected | fixed | census.traits.where(lambda traits: traits.lossy)
    if diagnosis := diagnose(evidence):
        spared |= diagnosis.texture.pictures | diagnosis.texture.coloured
    spared &= ~rows
    selection = select_files(census.paths, listing, rows, spared | census.unreadable, _LONGEST_COMMAND)
    if selection is None and census.unreadable.any():  # A fix only complains about those.
        selection = select_files(census.paths, listing, rows, spared, _LONGEST_COMMAND)
    if selection is None:
        return None
    ignore = [word for value in remedy.ignore for word in ("--ignore", str(value))]
    command = shlex.join(
        ["labelscan", "fix", *selection, *evidence.spec.arguments, *ignore, *remedy.cure.action]
    )
    return command if len(command) <= _LONGEST_COMMAND else None


def can_store(evidence: Evidence, rows: Flags, values: tuple[int, ...]) -> bool:
    def too_narrow(traits: Traits) -> bool:
        if traits.dtype is None or traits.scaling or np.dtype(traits.dtype).kind not in "iu":
            return False
        limits = np.iinfo(traits.dtype)
        return min(values) < limits.min or max(values) > (2**traits.bits - 1 if traits.bits else limits.max)

    return not values or not evidence.census.traits.where(too_narrow)[rows].any()


def read_only(evidence: Evidence) -> Flags:
    traits = evidence.census.traits
    refused = evidence.members | traits.where(partial(encoding_refusal, takes_colours=False))
    if diagnosis := diagnose(evidence):
        refused |= diagnosis.texture.coloured & traits.where(partial(encoding_refusal, takes_colours=True))
    return refused


def void_for(evidence: Evidence, rows: Flags) -> int | None:
    """An ignore value that these files can store, preferably the usual one."""
    ignored = sorted(evidence.spec.stored_ignore, key=lambda value: value != VOID)
    return next((value for value in ignored if can_store(evidence, rows, (value,))), None)
