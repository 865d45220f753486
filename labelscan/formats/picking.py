"""Which of a dataset's files hold labels, as far as their names tell."""

from dataclasses import replace

from labelscan.formats import ALL_MASK_SUFFIXES
from labelscan.listing import Folder, Listing


def pick_label_files(folders: list[Folder], listing: Listing) -> list[Folder]:
    """The folders with only their label files. The other files go to `listing.skipped`."""
    picked = []
    for folder in folders:
        names = [name for name in folder.names if name.lower().endswith(ALL_MASK_SUFFIXES)]
        if len(names) < len(folder.names):
            listing.skip(
                "not a label file", replace(folder, names=sorted({*folder.names} - {*names})).paths()
            )
        picked.append(replace(folder, names=names))
    return picked
