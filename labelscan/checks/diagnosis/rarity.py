"""Values that are too rare to be a class, and that must not decide a diagnosis."""

from statistics import median

from labelscan.checks.diagnosis.columns import Found
from labelscan.spec import Spec

_MOST_SPECK_PIXELS = 32  # In each file
_FEWEST_FILES_FOR_RARITY = 10


def stray_values(found: Found, spec: Spec) -> list[int]:
    """Bad values that are mere specks, or that hardly any file has."""
    bad = found.bad(spec)
    if not bad:
        return []
    total, usual = sum(found.counts.values()), _usual_count(found)
    # Values that continue the classes without a gap could well be rare classes.
    next_classes = {
        value
        for rank, value in enumerate(v for v in bad if v >= 0)
        if value == spec.stored_classes.stop + rank
    }

    def is_speck(value: int) -> bool:
        count = found.counts[value]
        return (
            count <= _MOST_SPECK_PIXELS * found.files[value] and 200 * count <= total and 10 * count <= usual
        )

    def is_rare(value: int) -> bool:
        if found.file_count < _FEWEST_FILES_FOR_RARITY or 10 * found.files[value] > most_files:
            return False
        return found.files[value] <= (1 if value in next_classes else max(1, found.file_count // 100))

    most_files = median(sorted(found.files.values())[-max(1, spec.classes or 1) :])
    return [value for value in bad if is_speck(value) or is_rare(value)]


def _usual_count(found: Found) -> float:
    """The count of the value in the middle, leaving out the specks themselves as far as possible."""
    counts = sorted(found.counts.values())
    return median(counts[len(counts) // 2 :]) if len(counts) > 2 else counts[-1]


def odd_values(found: Found, spec: Spec) -> list[int]:
    """Values that mark a file as unlike the rest: rare bad ones, and a rare 0 or 1, on which diagnoses turn."""
    if found.file_count < 3 or not found.files:
        return []
    usual = sorted(found.files.values())[len(found.files) * 3 // 4]
    limits = dict.fromkeys(found.bad(spec), max(1, found.file_count // 50))
    limits |= {value: max(1, found.file_count // 500) for value in (0, 1) if value in found.files}
    most = max(found.files.values())
    return [
        value
        for value, limit in limits.items()
        if found.files[value] <= limit and 3 * found.files[value] <= (usual if value in (0, 1) else most) + 1
    ]
