"""Places the files under one root, on disk or in an archive."""

from collections.abc import Callable

from labelscan.discovery.leftovers import Leftovers
from labelscan.discovery.looks import Peek
from labelscan.discovery.picking import Picker
from labelscan.discovery.roles import NAMED, NOT_LABELS, ONLY_PHOTOGRAPHS, Verdict, Verdicts, having, roles_of
from labelscan.discovery.series import series_in
from labelscan.discovery.words import PICTURE_SUFFIXES, Said, said_by, split_in
from labelscan.formats.registry import STORAGE
from labelscan.model import Selection, ending_in, folders_of


def place(
    paths: list[str],
    root: str,
    selection: Selection,
    leftovers: Leftovers,
    count: Peek | None = None,
    read_head: Callable[[str], bytes] | None = None,
) -> Verdicts:
    """Puts every file in a series or in `leftovers`. `read_head` reads inside an archive."""
    pictures, others = split_off_pictures(paths)
    picker, series = Picker(others, selection, read_head), series_in(pictures, root, count)
    if selection.glob:  # Of the files that a pattern has chosen, every readable picture is a mask.
        verdicts = {one: NAMED if one.is_read else NOT_LABELS for one in series}
    else:
        verdicts = roles_of(series, lambda: picker.has_labels, not others)
    if not others:
        return verdicts
    masks = [path for one in having(verdicts, "labels") for path in one.paths]
    # A table beside photographs has their labels, even if it must be asked which column holds them.
    is_table_needed = {*verdicts.values()} == {ONLY_PHOTOGRAPHS} and not _may_lie_in_classes(pictures)
    picked = picker.pick([] if is_table_needed else masks, bool(having(verdicts, "images")))
    if picked.paths:
        outranked = NOT_LABELS if selection.glob else Verdict("images", "convention", "images")
        verdicts |= dict.fromkeys(having(verdicts, "labels"), outranked)
        found = series_in(picked.paths, root, None, picked.is_pairable)
        verdict = NAMED if selection.glob else Verdict("labels", "content", f"they are {picked.kind}")
        verdicts |= dict.fromkeys(found, verdict)
    picker.leave_the_rest(picked, masks, leftovers)
    return verdicts


def spells_out_endings(glob: tuple[str, ...]) -> bool:
    """Tells whether patterns have chosen their files, whatever their suffix."""
    return bool(glob) and not any(pattern.endswith(("*", "/")) for pattern in glob)


def _may_lie_in_classes(pictures: list[str]) -> bool:
    names = [folder.rstrip("/").rpartition("/")[2] for folder in folders_of(pictures).table]
    return len(names) > 1 and not all(split_in(name) or said_by(name) is Said.IMAGES for name in names)


def split_off_pictures(paths: list[str]) -> tuple[list[str], list[str]]:
    if len(pictures := ending_in(paths, PICTURE_SUFFIXES)) == len(paths):
        return paths, []
    others = [path for path in paths if not path.lower().endswith(PICTURE_SUFFIXES)]
    # A folder that is one sample needs no suffix.
    stores = {path for path in others if "." not in path.rpartition("/")[2] and STORAGE.is_one_sample(path)}
    return pictures + sorted(stores), [path for path in others if path not in stores]
