"""Steps that a finding advises, as data, with their words for the shell, for Python and for a loss."""

from dataclasses import dataclass
from enum import Enum, IntEnum

from labelscan.common.phrases import first_few


class Audience(IntEnum):
    SHELL = 0
    PYTHON = 1  # A caller of `labelscan.check` and its kin
    LOSS = 2  # A caller of a loss or an indexing operator, whose arguments are not labelscan's


class Step(Enum):
    """Each has its words for each audience, in the order of `Audience`. Empty words are left out."""

    CLASSES = ("pass --classes {0}", "pass classes={0}", "give the model {0} outputs")
    IGNORE = ("pass {ignore_flags}", "pass ignore={python}", "have the loss ignore {listed}, or mask it out")
    TELL_THE_LOSS = ("have the loss ignore it too", "have the loss ignore it too", "")
    REDUCE = ("pass --reduce-zero-label", *["subtract 1 from the labels, and ignore what was 0"] * 2)
    MAP = (
        "give each its class with `labelscan fix --map`",
        *["give each its class with labelscan.remap"] * 2,
    )
    PRESET = ("try --preset {listed}", "", "")


@dataclass(frozen=True)
class Advice:
    step: Step
    values: tuple[int | str, ...] = ()
    when: str = ""  # A leading clause, such as "If 0 means unlabelled"

    def worded(self, audience: Audience) -> str:
        words: str = self.step.value[audience].format(
            *self.values,
            listed=first_few(self.values),
            ignore_flags=" ".join(f"--ignore {value}" for value in self.values),
            python=self.values[0] if len(self.values) == 1 else list(self.values),
        )
        return f"{self.when}, {words}" if self.when and words else words[:1].upper() + words[1:]
