"""From the paths that were named to the files that will be counted."""

import os
import stat
from collections.abc import Sequence

from labelscan.engine.walk import Walk
from labelscan.errors import UsageError
from labelscan.formats.picking import pick_label_files
from labelscan.listing import Listing, Selection
from labelscan.phrases import amount, first_few


def discover(roots: Sequence[str], selection: Selection, images: Sequence[str] = ()) -> Listing:
    """Lists the label files. A file that is named itself is always one."""
    listing = Listing(tuple(dict.fromkeys(roots)), selection)
    walk = Walk(listing, selection.glob, selection.exclude)
    # A pattern that spells out how names end has chosen its files, whatever their suffix.
    chosen = bool(selection.glob) and not any(pattern.endswith("*") for pattern in selection.glob)
    for root in listing.roots:
        if not _is_folder(root):
            listing.files.append(root)
            continue
        folders = list(walk.folders(root))
        for folder in folders if chosen else pick_label_files(folders, listing):
            listing.files += folder.paths()
    listing.files = sorted(listing.files if len(listing.roots) == 1 else dict.fromkeys(listing.files))
    if not listing.files and listing.unreachable.keys() <= set(listing.roots):
        raise UsageError(_describe_nothing(listing))
    return listing


def _is_folder(root: str) -> bool:
    try:
        return stat.S_ISDIR(os.stat(root).st_mode)
    except OSError as error:
        if os.path.islink(root) and os.path.splitext(root)[1]:
            return False  # A dangling file among those that the shell expanded
        raise UsageError(f"{root}: {error.strerror}") from None


def _describe_nothing(listing: Listing) -> str:
    parts = [f"no label files in {first_few(listing.roots)}"]
    parts += [f"{path}: {cause}" for path, cause in listing.unreachable.items()]
    if listing.selection.glob or listing.selection.exclude:
        parts.append("check --glob and --exclude")
    for reason, paths in {**listing.skipped, "hidden": listing.strays}.items():
        if paths:
            parts.append(f"skipped {amount(len(paths), 'path')} ({reason}): {first_few(paths, 2)}")
    return "; ".join(parts)
