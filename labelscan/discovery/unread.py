"""Labels in a form that labelscan does not read. Their images must not be scanned in their place."""

from collections import defaultdict

from labelscan.common import UsageError, first_few
from labelscan.discovery.layouts.folders import LABEL_ROLES
from labelscan.discovery.layouts.names import Role, folder_role, read_names, sample
from labelscan.discovery.picking import NO_LABELS
from labelscan.formats.registry import JPEG_SUFFIXES, MASK_SUFFIXES
from labelscan.model import Listing, in_image_folder

_MATLAB = "MATLAB files"  # They are read, but hold so many other things that a few are not taken for labels.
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
    "rasters of another kind": "pgm ppm pbm exr jp2 img mrc nc",
    "archives of another kind": "7z rar zst",
    "compressed tables": "gz bz2 xz",
}
_FORM_OF = {suffix: form for form, suffixes in _FORMS.items() for suffix in suffixes.split()}


def unread_form(listing: Listing) -> tuple[str, list[str]]:
    """The commonest form that was not read, and its files, which may be none."""
    by_form = defaultdict(list)
    for path in () if listing.selection.glob else listing.skipped.get(NO_LABELS, ()):
        if form := _FORM_OF.get(path.rpartition(".")[2].lower()):
            by_form[form].append(path)
    return max(by_form.items(), key=lambda item: len(item[1]), default=("", []))


def refusal(form: str, paths: list[str]) -> UsageError:
    if form == _MATLAB:
        return UsageError(f"the labels may be in {first_few(paths, 3)}; name the file that holds them")
    return UsageError(
        f"the labels seem to be {form}, which labelscan does not read: {first_few(paths, 1)}. "
        "Export them as masks or a table, or pick other files with --glob"
    )


def refuse_unread_forms(listing: Listing) -> None:
    """Raises where they are the dataset's only labels, and otherwise notes those that lie among labels."""
    form, paths = unread_form(listing)
    if not paths:
        return
    files, stems = sample(listing.files), set(map(_stem, paths))
    placed = [path for path in paths if lies_among_labels(path)]
    are_images = all(path.lower().endswith(MASK_SUFFIXES) for path in files) and not (
        any(map(lies_among_labels, files)) or any(part.role is Role.LABEL for part in read_names(files))
    )
    has_namesakes = 2 * sum(_stem(path) in stems for path in files) > len(files)
    are_photographs = all(path.lower().endswith(JPEG_SUFFIXES) or in_image_folder(path) for path in files)
    if not files or (are_images and has_namesakes + are_photographs + bool(placed) >= 2):
        raise refusal(form, paths)
    # Outlines beside their masks, as in Cityscapes, or named like them, as in VOC, are the same labels again.
    if len(placed) > 1 and stems.isdisjoint(map(_stem, listing.files)):
        homes = {path.rpartition("/")[0] for path in listing.files}
        listing.unread_labels += [path for path in placed if path.rpartition("/")[0] not in homes]


def lies_among_labels(path: str) -> bool:
    return any(folder_role(name) in LABEL_ROLES for name in path.split("/")[-3:-1])


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]
