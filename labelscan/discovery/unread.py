"""Labels in a form that labelscan does not read. Their images must not be scanned in their place."""

from collections import defaultdict
from dataclasses import replace

from labelscan.common import UsageError, first_few
from labelscan.discovery.leftovers import NO_LABELS
from labelscan.discovery.roles import ONLY_PHOTOGRAPHS
from labelscan.discovery.words import Said, said_by
from labelscan.model import Layout

_MATLAB = "MATLAB files"  # They are read, unless they hold several arrays or none.
_FORMS = {
    "XML annotations other than VOC's": "xml",
    "JSON annotations": "json odgt",
    "vector outlines": "geojson shp gpkg kml svg roi",
    _MATLAB: "mat",
    "pickles or PyTorch files": "pkl pickle pt",
    "spreadsheets": "xlsx xls ods",
    "Arrow or LMDB stores": "arrow feather mdb",
    "point clouds": "las laz ply pcd",
    "DICOM files": "dcm",
    "rasters of another kind": "ppm exr jp2 img mrc nc",
    "archives of another kind": "7z rar zst",
    "compressed tables": "gz bz2 xz",
}
_FORM_OF = {suffix: form for form, suffixes in _FORMS.items() for suffix in suffixes.split()}


def with_unread_forms(layout: Layout) -> Layout:
    """Raises where they are the dataset's only labels, and otherwise notes those that lie among labels."""
    by_form = defaultdict(list)
    for path in () if layout.selection.glob else layout.skipped.get(NO_LABELS, ()):
        if form := _FORM_OF.get(path.rpartition(".")[2].lower()):
            by_form[form].append(path)
    if not by_form:
        return layout
    form, paths = max(by_form.items(), key=lambda item: len(item[1]))
    if all(one.reason == ONLY_PHOTOGRAPHS.reason for one in layout.series if one.role == "labels"):
        if form == _MATLAB:
            raise UsageError(f"the labels may be in {first_few(paths, 3)}; name the file that holds them")
        raise UsageError(
            f"the labels seem to be {form}, which labelscan does not read: {first_few(paths, 1)}. "
            "Export them as masks or a table, or pick other files with --glob"
        )
    placed = [path for path in paths if Said.LABELS in map(said_by, path.split("/")[-3:-1])]
    # Outlines beside their masks, as in Cityscapes, or named like them, as in VOC, are the same labels again.
    if len(placed) < 2 or not {*map(_stem, paths)}.isdisjoint(map(_stem, layout.files)):
        return layout
    homes = {path.rpartition("/")[0] for path in layout.files}
    apart = [path for path in placed if path.rpartition("/")[0] not in homes]
    return replace(layout, unread_labels=layout.unread_labels + apart)


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]
