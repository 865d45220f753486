"""The colours that the chart and the thumbnails share. Red means out of range, so no class is near it."""

from labelscan.model.spec import Spec
from labelscan.model.values import Value
from labelscan.output.overview import is_ignored

OUT_OF_RANGE = "#f0283c"
IGNORED = "#d5d9e0"
_CLASSES = (
    *("#2b4162", "#7b8799", "#9cc7ea", "#d9c08a", "#4f9f7a", "#8f83c9"),
    *("#4aa9b8", "#a5c66f", "#5d7fc4", "#c5b3e0", "#1f6b63", "#8a7350"),
)


def colour_of(value: Value, bad: bool, spec: Spec) -> str:
    """For a value as loaded."""
    if isinstance(value, str):
        digits = 2 if len(value) <= len("#rrggbbaa") else 4
        return "#" + "".join(value[1 + channel * digits :][:2] for channel in range(3))
    if bad:
        return OUT_OF_RANGE
    return IGNORED if is_ignored(value, spec) or isinstance(value, float) else _CLASSES[value % len(_CLASSES)]
