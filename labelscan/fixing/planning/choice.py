"""From the arguments, and for --auto from the findings, to an action."""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from labelscan.common import UsageError
from labelscan.fixing.actions import Action, Map, Others, Round, Shift, Threshold, clamp_for, to_ignore_for
from labelscan.fixing.planning.mapping import read_map
from labelscan.model import Census, Spec, Value, json_value
from labelscan.results import Finding


def chosen_flag(given: Mapping[str, Any]) -> str:
    """The one flag that has a value."""
    flags = [flag for flag, value in given.items() if value is not None and value is not False]
    if len(flags) != 1:
        raise UsageError(f"choose exactly one action of {', '.join(given)}")
    return flags[0]


def make_action(flag: str, argument: Any, spec: Spec, others: str | int | None = None) -> Action:
    if flag == "--map":
        pairs = read_map(argument)
        return replace(pairs, others=_others(others, pairs), staying=spec.stored_ignore)
    if flag == "--round":
        return Round()
    if flag in ("--clamp", "--to-ignore"):
        return clamp_for(spec) if flag == "--clamp" else to_ignore_for(spec)
    try:
        if flag == "--shift":
            return Shift(
                int(argument) if isinstance(argument, str) else operator.index(argument), spec.stored_ignore
            )
        if math.isfinite(level := float(argument)):
            return Threshold(level, spec.stored_ignore)
    except (TypeError, ValueError):
        pass
    raise UsageError(f"{flag} takes a {'whole ' * (flag == '--shift')}number, not {argument!r}")


def _others(given: str | int | None, pairs: Map) -> Others | None:
    word = None if given is None else str(given).strip().lower()
    if word == "nearest" and not pairs.colours:
        raise UsageError("--others nearest is for a map of colours")
    if word is None or word in ("keep", "refuse", "nearest"):
        return cast(Others | None, word)
    try:
        return int(word)
    except ValueError:
        raise UsageError(f"--others takes keep, refuse, nearest or a whole number, not {given!r}") from None


def _cure_of(finding: Finding, spec: Spec) -> Action:
    assert finding.cure
    return make_action(finding.cure.flag, finding.cure.argument, spec)


def safe_cure(findings: Sequence[Finding], spec: Spec) -> tuple[Finding, Action] | None:
    """The first cure that --auto may apply, or None where there is no error."""
    for finding in findings:
        if finding.cure and finding.cure.safe:
            return finding, _cure_of(finding, spec)
    errors = [finding for finding in findings if finding.severity == "error"]
    if not errors:
        return None
    first = next((finding for finding in findings if finding.fix), errors[0])
    advice = f" If you agree, run: {first.fix}" if first.fix else ""
    raise UsageError(
        "--auto found no fix that merges no classes and needs no guess. "
        f"{first.code}: {first.message.rstrip('.')}.{advice}"
    )


def check_against_cures(action: Action, findings: Sequence[Finding], census: Census, spec: Spec) -> None:
    """Refuses a blunt action where a diagnosed cause has a cure with another result."""
    flag = f"--{next(iter(action.to_json()))}"
    for finding in findings:
        if not finding.cure:
            continue
        cure = _cure_of(finding, spec)
        for value in rows_of(census, finding.paths).totals.decoded():
            blunt, cured = action.value(value), _cured(cure, value)
            if json_value(blunt) != json_value(cured):
                raise UsageError(
                    f"the cause is {finding.code}, whose cure makes {cured} of {value} where {flag} "
                    f"gives {blunt}. Pass --force, or run: "
                    f"{finding.fix or finding.cure}"
                )


def _cured(cure: Action, value: Value) -> Value:
    try:
        return cure.result(value)
    except UsageError:
        return value


def rows_of(census: Census, paths: Sequence[str], among: bool = True) -> Census:
    wanted = set(paths)
    return census.take(np.array([(path in wanted) == among for path in census.paths], bool))
