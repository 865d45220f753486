"""Why a census row cannot be rewritten. Both `fix` and the findings that suggest it ask here."""

from labelscan.formats.suffixes import container_of
from labelscan.model.traits import Traits

_ARCHIVES = "archives and shards are not rewritten; unpack the labels, fix them and pack them again"
_BY_FORMAT = {
    "tar": _ARCHIVES,
    "zip": _ARCHIVES,
    "coco": "COCO files are not rewritten, as other files refer to their ids; map the ids in the loader",
    "imagefolder": "its label is its folder's place in the alphabet; add or rename folders",
    "stylegan": "shards and their labels are not rewritten; write them again from corrected labels",
    "tfrecord": "shards are not rewritten; write them again from corrected labels",
}


def kind_refusal(path: str, traits: Traits) -> str | None:
    """Where no file of this kind is ever rewritten."""
    return _ARCHIVES if container_of(path) != path else _BY_FORMAT.get(traits.format)


def encoding_refusal(traits: Traits, takes_colours: bool) -> str | None:
    """Where the way it is stored is in the way. `takes_colours` says that colours are to become indices."""
    if name := traits.detail("detached"):
        return (
            f"its voxels are in another file, {name}, and two files cannot be replaced in one step; "
            f"save the volume as {'.nrrd' if traits.format == 'nrrd' else '.mha'} first"
        )
    if traits.detail("colour_planes"):
        return "its colours are stored as separate planes; save it with each voxel's colours together first"
    if traits.format == "webp" and traits.lossy:
        return "a lossy WebP cannot hold labels exactly; convert it to PNG first"
    if traits.format == "webp" and takes_colours:
        return "WebP cannot hold a one-channel mask; convert it to PNG first"
    if traits.format == "parquet" and traits.detail("converted"):
        return "only a Parquet column of plain numbers is rewritten, not lists, text or categories"
    if traits.format == "parquet" and any(name.startswith("class:") for name, _ in traits.details):
        return "its ClassLabel names would go stale; map the ids with the datasets library"
    return _BY_FORMAT.get(traits.format)
