"""The label conventions of well-known datasets. docs/datasets.md credits their sources."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from labelscan.model import VOID
from labelscan.presets import class_names


@dataclass(frozen=True)
class Preset:
    """Labels that are ready to train on, and the raw ones they come from."""

    name: str
    title: str
    names: tuple[str, ...]  # By training id
    ignore: tuple[int, ...] = (VOID,)
    raw: Mapping[int, int] = field(default_factory=dict)  # Every downloaded id, if they need converting
    colours: Mapping[str, int] = field(default_factory=dict)

    @property
    def classes(self) -> int:
        return len(self.names)

    @property
    def reduces_zero(self) -> bool:
        """Whether its conversion is the one that --reduce-zero-label describes."""
        return self.raw == _reduced(self.classes)


def voc_colour(index: int) -> str:
    """The index's bits are dealt out to red, green and blue in turn, from each channel's top bit down."""
    channels = (sum((index >> 3 * k + channel & 1) << 7 - k for k in range(3)) for channel in range(3))
    return "#" + bytes(channels).hex()


def _names(text: str) -> tuple[str, ...]:
    return tuple(" ".join(name.split()) for name in text.split(","))


def _ranked(ids: list[int]) -> dict[int, int]:
    return {raw: rank for rank, raw in enumerate(ids)}


def _reduced(classes: int) -> dict[int, int]:
    return {0: VOID, **_ranked(list(range(1, classes + 1))), VOID: VOID}


def _colours(by_class: str, void: str = "") -> dict[str, int]:
    ignored = {f"#{colour}": VOID for colour in void.split()}
    return {f"#{colour}": number for number, colour in enumerate(by_class.split())} | ignored


_CITYSCAPES_KEPT = [7, 8, 11, 12, 13, 17, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 31, 32, 33]
_COCO_UNUSED = {11, 25, 28, 29, 44, 65, 67, 68, 70, 82, 90}
_BRATS = _names("background, necrotic core, oedema, enhancing tumour")

_ALL = (
    Preset(
        "cityscapes",
        "Cityscapes",
        _names(class_names.CITYSCAPES),
        raw=dict.fromkeys(range(34), VOID) | _ranked(_CITYSCAPES_KEPT),
        # The ignored "polegroup" has the colour of "pole", and so becomes a pole.
        colours=_colours(
            "804080 f423e8 464646 66669c be9999 999999 faaa1e dcdc00 6b8e23 98fb98 4682b4 dc143c ff0000 "
            "00008e 000046 003c64 005064 0000e6 770b20",
            void="000000 6f4a00 510051 faaaa0 e6968c b4a5b4 966464 96785a 00005a 00006e",
        ),
    ),
    Preset(
        "voc",
        "Pascal VOC",
        _names(class_names.VOC),
        colours={voc_colour(index): index for index in (*range(21), VOID)},
    ),
    Preset("ade20k", "ADE20K", _names(class_names.ADE20K), raw=_reduced(150)),
    Preset(
        "coco-stuff",
        "COCO-Stuff",
        _names(class_names.COCO_STUFF),
        raw=_ranked([raw for raw in range(182) if raw not in _COCO_UNUSED]) | {VOID: VOID},
    ),
    Preset(
        "camvid",
        "CamVid",
        _names("sky, building, pole, road, pavement, tree, sign, fence, car, pedestrian, bicyclist"),
        ignore=(11,),
        colours=_colours(
            "808080 800000 c0c080 804080 3c28de 808000 c08080 404080 400080 404000 0080c0 000000"
        ),
    ),
    Preset(
        "loveda",
        "LoveDA",
        _names("background, building, road, water, barren, forest, agricultural"),
        raw=_reduced(7),
    ),
    Preset(
        "isprs",
        "ISPRS",
        _names("impervious surface, building, low vegetation, tree, car, clutter"),
        raw=_reduced(6),
        colours=_colours("ffffff 0000ff 00ffff 00ff00 ffff00 ff0000", void="000000"),
    ),
    Preset("brats2021", "BraTS 2018-2022", _BRATS, ignore=(), raw=_ranked([0, 1, 2, 4])),
    Preset("brats2023", "BraTS 2023", _BRATS, ignore=()),
    Preset(
        "brats2024",
        "BraTS 2024",
        _names("background, non-enhancing core, FLAIR hyperintensity, enhancing tissue, resection cavity"),
        ignore=(),
    ),
)

PRESETS = {preset.name: preset for preset in _ALL}
ALIASES = {"pascalvoc": "voc", "potsdam": "isprs", "vaihingen": "isprs"} | {
    f"brats{year}": "brats2021" for year in range(2018, 2023)
}
