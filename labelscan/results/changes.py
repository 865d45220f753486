"""How a census differs from its baseline."""

from dataclasses import dataclass

from labelscan.model.values import Flags


@dataclass(frozen=True, eq=False)
class BaselineDiff:
    """The flags have one row for each row of the census. A row with neither flag has changed."""

    new: Flags  # Not in the baseline
    unchanged: Flags
    vanished: list[str]  # In the baseline, and gone
    left_out: int = 0  # How many files of the baseline are still there, but were not asked about
