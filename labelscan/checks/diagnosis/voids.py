"""Values that mark unlabelled pixels by convention."""

from collections.abc import Collection

# The top of each integer type, and the defaults of the losses. 254 is 255 after a shift by one, and some
# Cityscapes loaders use 250.
USUAL_VOIDS = frozenset({255, 65535, 2**31 - 1, 2**32 - 1, -1, -100, 254, 250})
VOID_IN_A_BYTE = 156  # What becomes of -100. It is an ordinary code too, so it counts only on its own.
_GAP = 4  # A value with a neighbour this near is one of a series, such as classes or blends.


def voids_among(values: Collection[int]) -> set[int]:
    """The usual voids that stand apart from the other values."""
    if [*values] == [VOID_IN_A_BYTE]:
        return {VOID_IN_A_BYTE}
    others = set(values) - USUAL_VOIDS
    return {
        value
        for value in USUAL_VOIDS.intersection(values)
        if not any(
            near in others and (near < 0) == (value < 0) for near in range(value - _GAP, value + _GAP + 1)
        )
    }
