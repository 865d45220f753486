"""What names say of their files. They only break ties, and mark renderings and a model's outputs.

Words are regular expressions in lower case, without their digits.
"""

import re
from enum import Enum, auto
from functools import lru_cache

from labelscan.formats.registry import MASK_SUFFIXES
from labelscan.model import read_split, words_of

# Whatever a mask or its image may be saved as. The last few are not read, and only ever taken for images.
PICTURE_SUFFIXES = (*MASK_SUFFIXES, ".dcm", ".jp2", ".jfif", ".ppm", ".avif", ".heic")


class Said(Enum):
    NOTHING = auto()
    LABELS = auto()
    IMAGES = auto()
    LIKELY_IMAGES = auto()  # Only if their keys match the labels'
    DERIVED = auto()  # Instance maps, colour renderings and the like
    OUTPUT = auto()


def _either(words: str) -> re.Pattern[str]:
    split = "(?:train|val|valid|test|tr|ts)?"
    return re.compile(f"{split}(?:{'|'.join(words.split())}){split}")


_LABELS = _either(
    "masks? labels? lbls? label[a-z]*ids labelmaps? targets? gts? gtfine gtcoarse groundtruths? g?truths? "
    "annotations? annots? annos? anns? xmls? stuffthingmaps pixelmaps trimaps? manual"
)
# Whole datasets are named like this too, so a folder inside may say otherwise.
_TASKS = _either("segs? segm segmentations? semantics? semseg cls")
_IMAGES = _either("images?(?:tr|ts)? imgs? imaging jpegimages leftimg(?:bit)? photos? pictures? pics")
_LIKELY_IMAGES = _either(
    "rgb anon raw originals? inputs? frames? scans? volumes? sat ct mri? pet t(?:c|ce|n|w|f|gd)? "
    "flair adc dwi"
)
_QUALITIES = _either("binary class(?:es)? category segmented annotated labell?ed")  # As in `binary_images`
_DERIVED = _either(
    "(?:label)?colou?r(?:s|ed|i[sz]ed|maps?)? vis viz visuali[sz]ations? overlays? previews? thumbnails? "
    "instance(?:s|[a-z]*ids)? inst panoptic parts depth disparity"
)
_DERIVED_PHRASES = re.compile("segmentationobject|rightimg|(?:masks?|labels?|semantic)rgb|rgb(?:mask|label)")
_FILLERS = _either(
    r"maps? ids? results? coded dir png jpe?g tiff? npy v bit set data train(?:ing)? val test \d+"
)
_OUTPUTS = _either("results? outputs? preds? predict(?:s|ed|ions?)? runs")
_FIGURES = _either("docs? assets figs? figures? media resources screenshots static")
_UNLABELLED = _either("unlabell?ed unannotated extra inference demo")
_ZEROS = str.maketrans("123456789", "0" * 9)
_ROLE_WORDS = (_LABELS, _TASKS, _IMAGES, _LIKELY_IMAGES, _DERIVED)


def _has(words: list[str], *vocabularies: re.Pattern[str]) -> bool:
    return any(vocabulary.fullmatch(word) for word in words for vocabulary in vocabularies)


@lru_cache(1 << 12)
def said_by(name: str) -> Said:
    """Reads the name of one folder, or the tag of a series."""
    words = words_of(name)
    # Any further word, as in `color_fundus`, makes it the name of something else.
    own = [
        word
        for word in words
        if not _has([word], _FILLERS, _LABELS, _TASKS, _IMAGES) and not read_split(word)[0]
    ]
    if _has(own[-1:], _DERIVED) or _DERIVED_PHRASES.search("".join(words)):
        return Said.IMAGES if _has(words, _IMAGES) and words[0] in ("color", "colour") else Said.DERIVED
    if _has(words, _OUTPUTS):
        return Said.OUTPUT
    if _has(words, _LABELS):
        return Said.LABELS
    if _has(words, _IMAGES):
        return Said.LIKELY_IMAGES if _has(words, _TASKS, _QUALITIES) else Said.IMAGES
    if _has(words, _TASKS):
        return Said.LABELS
    return Said.LIKELY_IMAGES if _has(words[-1:], _LIKELY_IMAGES) else Said.NOTHING


def said_by_tag(tag: str) -> Said:
    """CamVid ends its masks in `_L`, and ACDC its films in `_4d`."""
    last = tag.rpartition("_")[2]
    special = {"l": Said.LABELS, "0d": Said.DERIVED}.get(last)
    said = special or said_by(re.sub("0", "", last))
    return said if said is not Said.NOTHING else said_by(re.sub("0", "", tag))


def said_by_folders(root: str, folders: tuple[str, ...]) -> tuple[Said, int]:
    """Reads the names on the way to a file, and gives the depth of the one that counts.

    The last that says anything counts, except inside a folder of outputs or of labels.
    """
    last_word = re.split("[-_]", root.rstrip("/").rpartition("/")[2])[-1]
    is_inside_labels = said_by(last_word) is Said.LABELS and _has(words_of(last_word), _LABELS)
    said, depth = Said.LABELS if is_inside_labels else Said.NOTHING, 0
    for at, (name, own) in enumerate(zip(folders, map(said_by, folders), strict=True), 1):
        if own is Said.NOTHING or said is Said.OUTPUT or (own is Said.LIKELY_IMAGES and said is Said.IMAGES):
            continue
        if (
            not is_inside_labels
            or own is Said.LABELS
            or (own is Said.DERIVED and depth and at == len(folders))
        ):
            said, depth = own, at
            is_inside_labels = own is Said.LABELS and (is_inside_labels or _has(words_of(name), _LABELS))
    return said, depth


def is_for_figures(name: str) -> bool:
    return _has(words_of(name)[:1], _FIGURES)


def may_be_unlabelled(path: str) -> bool:
    return _has(words_of(path), _UNLABELLED)


def place_in(name: str) -> str:
    """Gives what a folder's name says besides a role and a split, as `north` in `north_masks`."""
    if says_nothing(name):
        return name.lower()
    words = (word for word in words_of(name) if says_nothing(word))
    return "_".join(one for one in words if one.isdigit() or not _has([one], _FILLERS))


def split_in(name: str) -> str | None:
    return None if says_nothing(name) else read_split(name)[0]


def says_nothing(name: str) -> bool:
    """Tells whether no word of a name is a role or a split. It is quick for names that differ in digits."""
    return not _speaks(name.translate(_ZEROS))


@lru_cache(1 << 12)
def _speaks(name: str) -> bool:
    return any(_has([word], *_ROLE_WORDS) or read_split(word)[0] for word in words_of(name))
