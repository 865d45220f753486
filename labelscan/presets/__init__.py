"""Dataset conventions, and the spec that they and the arguments add up to."""

from collections.abc import Iterable

from labelscan.spec import Spec, checked_spec


def resolve_spec(
    classes: int | None = None,
    ignore: int | Iterable[int] | None = None,
    preset: str | None = None,
    spec_file: str | None = None,
    reduce_zero_label: bool = False,
) -> Spec:
    return checked_spec(classes, ignore)
