"""Values that are too rare to be a class, and that must not decide a diagnosis."""

from labelscan.checks.diagnosis.columns import Found
from labelscan.model.spec import Spec

_MOST_SPECK_PIXELS = 32  # In each file
_FEWEST_FILES_FOR_RARITY = 10


def stray_values(found: Found, spec: Spec) -> set[int]:
    """Bad values that are mere specks, or that hardly any file has."""
    return specks(found, spec) | _rarities(found, spec)


def slips(found: Found, spec: Spec) -> set[int]:
    """Bad values that are specks and also in hardly any file. Even a usual void is then an accident."""
    return specks(found, spec) & _rarities(found, spec)


def established(found: Found, spec: Spec) -> set[int]:
    """Bad values that are too common to be an accident: in several files, or a fair part of all labels."""
    fewest_files = max(2, found.file_count / 20)
    fewest_labels = sum(found.counts.values()) / (4 * len(found.counts))
    return {
        value
        for value in found.bad(spec)
        if found.files[value] >= fewest_files or found.counts[value] >= fewest_labels
    } - specks(found, spec)


def specks(found: Found, spec: Spec) -> set[int]:
    counts = sorted(found.counts.values())
    if not counts:
        return set()
    most = min(sum(counts) / 200, _median(counts[len(counts) // 2 :]) / 10)
    return {
        value
        for value in found.bad(spec)
        if found.counts[value] <= min(most, _MOST_SPECK_PIXELS * found.files[value])
    }


def _rarities(found: Found, spec: Spec) -> set[int]:
    if found.file_count < _FEWEST_FILES_FOR_RARITY or not found.files:
        return set()
    usual = _median(sorted(found.files.values())[-len(spec.stored_classes) :])
    most = min(max(1, found.file_count // 100), usual / 10)
    bad = found.bad(spec)
    # Values that continue the classes without a gap could well be rare classes.
    above = (value for value in bad if value >= 0)
    next_classes = {value for due, value in enumerate(above, spec.stored_classes.stop) if value == due}
    return {value for value in bad if found.files[value] <= (min(1, most) if value in next_classes else most)}


def odd_values(found: Found, spec: Spec) -> set[int]:
    """Those that mark a file as unlike the rest: rare bad ones, and a rare 0 or 1, on which much turns."""
    files = sorted(found.files.values())
    if found.file_count < 3 or not files:
        return set()
    for_bad = min(max(1, found.file_count // 50), (files[-1] + 1) // 3)
    for_good = min(max(1, found.file_count // 500), (files[len(files) * 3 // 4] + 1) // 3)
    odd = {value for value in found.bad(spec) if found.files[value] <= for_bad}
    return odd | {value for value in (0, 1) if 0 < found.files.get(value, 0) <= for_good}


def _median(numbers: list[int]) -> float:
    from statistics import median  # Slow to import, and a clean dataset never gets here.

    return median(numbers)
