"""Pictures that a well-known dataset keeps among its labels, and that hold no classes to train on."""

import re
from contextlib import suppress
from dataclasses import replace

from labelscan.common import UnreadableError
from labelscan.discovery.series import Series
from labelscan.discovery.words import Said
from labelscan.storage import Source

_FREESURFER = (".mgz", ".mgh")
_PARCELLATION = re.compile("(?i)(?:seg|parc|label|ribbon)[^/]*$")
_IDS_ENDING = re.compile(r"(?i)_?(?:label(?:train)?ids)?\.\w+$")


def set_aside(series: list[Series]) -> tuple[list[Series], dict[Series, str]]:
    """Returns what is left of the series, and the reason for each part that was set aside."""
    converted = {
        _IDS_ENDING.sub("", path) for one in series if one.tag.endswith("labeltrainids") for path in one.paths
    }
    has_parcellations = any(
        _PARCELLATION.search(path) for one in series if one.suffix in _FREESURFER for path in one.paths
    )
    left, reasons = [], {}
    for one in series:
        if _are_segment_ids(one):
            reason, aside = "segment ids of a COCO panoptic file", one.paths
        elif has_parcellations and one.suffix in _FREESURFER:
            reason, aside = (
                "FreeSurfer's other volumes",
                [path for path in one.paths if not _PARCELLATION.search(path)],
            )
        elif converted and (one.tag.endswith("labelids") or (not one.tag and one.said is Said.LABELS)):
            # Only a file whose own twin exists is replaced, so that a half-done conversion shows.
            reason, aside = (
                "raw ids of labelTrainIds files",
                [path for path in one.paths if _IDS_ENDING.sub("", path) in converted],
            )
        else:
            aside = []
        if aside:
            reasons[replace(one, paths=aside)] = reason
        if len(aside) < len(one.paths):
            left.append(replace(one, paths=sorted({*one.paths} - {*aside})) if aside else one)
    return left, reasons


def _are_segment_ids(series: Series) -> bool:
    """COCO keeps the pictures of panoptic_val.json in panoptic_val."""
    if series.suffix == ".png" and series.folders:
        with (
            suppress(OSError, UnreadableError),
            Source(series.paths[0].rpartition("/")[0] + ".json").open() as file,
        ):
            return any(b'"segments_info"' in block for block in iter(lambda: file.read(1 << 24), b""))
    return False
