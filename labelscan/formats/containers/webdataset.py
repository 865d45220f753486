"""WebDataset's convention: `a/001.seg.png` is the field `seg.png` of the sample `a/001`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from labelscan.common import UnreadableError, UsageError, first_few
from labelscan.formats.io.lines import decoded
from labelscan.formats.members import Container, Member
from labelscan.formats.registry import JPEG_SUFFIXES, MASK_SUFFIXES
from labelscan.formats.tables.cells import parse_cell, shown
from labelscan.formats.tables.row_locations import Gaps
from labelscan.model import Number, in_image_folder
from labelscan.storage import Source

_CLASS_FIELD = re.compile(r"(?:.*\.)?cls2?|class|label")  # The last suffix says how a field is encoded.
_LABEL_FIELD = re.compile(r"mask|seg|label|ann|target|(?<![a-z])gt(?![a-z])")
_IMAGE_FIELD = re.compile(r"image|img|input|rgb|depth")
_REST_OF_NAME = re.compile(r"(?:^|\.)[0-9]|[0-9a-f]{16}")  # As in 1.2.840.png, or with a hash
_ARRAY_SUFFIXES = (".npz", ".h5", ".hdf5")
_MOST_FIELDS = 32
_MAX_CLASS_BYTES = 256
_NO_LABEL = "neither a class nor a mask"


def split_name(name: str) -> tuple[str, str]:
    """The sample and the field."""
    dot = name.find(".", name.rfind("/") + 1)
    return (name, "") if dot < 0 else (name[:dot], name[dot + 1 :].lower())


def is_class_field(field: str) -> bool:
    return bool(_CLASS_FIELD.fullmatch(field))


def holds_number(field: str) -> bool:
    return not f".{field}".endswith(MASK_SUFFIXES)


def choose_field(path: str, names: Sequence[str], key: str | None) -> str | None:
    """The field that holds the labels: "" where none does, and None where the names are not of samples."""
    parts = list(map(split_name, names))
    samples = Counter(sample for sample, _ in parts)
    fields = {field for _, field in parts}
    if key is not None:
        wanted = key.lower().removeprefix(".")
        stems = [field for field in fields if field.partition(".")[0] == wanted]
        if wanted in fields or len(stems) == 1:
            return wanted if wanted in fields else stems[0]
    if len(fields) == 1 and key is None and is_class_field(parts[0][1]):
        return parts[0][1]
    several = sum(count > 1 for count in samples.values())
    if 2 * several <= len(samples) or len(fields) > _MOST_FIELDS or len({*map(in_image_folder, samples)}) > 1:
        return None
    shared = {field for sample, field in parts if samples[sample] > 1}
    found = _evident(sorted(shared))
    if len(found) > 1 and all(map(_REST_OF_NAME.search, found)):
        return None
    if key is not None:  # It may name an array inside each member.
        found = [field for field in sorted(fields) if f".{field}".endswith(_ARRAY_SUFFIXES)]
        if len(found) != 1:
            raise UsageError(f"{path} has no field {key!r}; --key can be {first_few(sorted(fields), 12)}")
    if len(found) > 1:
        raise UsageError(
            f"{path} has several fields of labels; choose with --key among {first_few(found, 12)}"
        )
    # In a shard the text is a caption. Elsewhere it is a photograph's labels, as are XML and JSON.
    texts = {"txt", "xml", "json"}
    beside_photograph = shared & texts and found == ["png"] and not shared & {"jpg", "jpeg"}
    is_shard = path.lower().endswith(".tar") and "xml" not in fields
    if fields & texts and (not found or beside_photograph) and not is_shard:
        return None
    return found[0] if found else ""


def _evident(fields: list[str]) -> list[str]:
    pictures = [field for field in fields if not holds_number(field)]
    classes = [field for field in fields if is_class_field(field)]
    named = [field for field in pictures if _LABEL_FIELD.search(field)]
    plain = [
        field for field in pictures if not (f".{field}".endswith(JPEG_SUFFIXES) or _IMAGE_FIELD.search(field))
    ]
    # Beside a class, a lone picture is the input.
    return named + (plain if classes and len(pictures) > 1 and not named else []) + classes or plain


def class_labels(
    source: Source, container: Container, members: Sequence[Member], gaps: Gaps
) -> Iterator[tuple[int, Number]]:
    """The number in each member, with the member's place in the list."""
    for member in members:
        if member.fault or member.size > _MAX_CLASS_BYTES:
            raise UnreadableError(f"{member.name}: {member.fault or f'holds {_NO_LABEL}'}")
    for place, data in enumerate(container.read_members(source, members)):
        label = parse_cell(decoded(data))
        if isinstance(label, str):
            held = f"{shown(label)}, a name in place of a number" if label.isprintable() else _NO_LABEL
            raise UnreadableError(f"{members[place].name} holds {held}")
        if label is None:
            gaps.note(f"sample {split_name(members[place].name)[0]}")
        else:
            yield place, label
