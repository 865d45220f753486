"""What common loaders return for a file, where that is not its stored values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from labelscan.checks.diagnosis.columns import files_with, has_colour_channels
from labelscan.checks.diagnosis.palettes import luminance
from labelscan.common import first_few
from labelscan.model import Census, Flags, Traits

_MOST_SHOWN = 4
_BLACK_AND_WHITE = bytes.fromhex("000000ffffff")


@dataclass(frozen=True)
class Disagreement:
    feature: str
    outcome: str  # For one of the files
    rows: Flags


def disagreements(census: Census, among: Flags) -> Iterator[Disagreement]:
    distinct = np.diff(census.offsets)
    for feature, applies, describe in _FEATURES:
        rows = among & census.traits.where(applies)
        if rows.any() and describe in _NARROWER:
            rows &= _NARROWER[describe](census)
        if rows.any():
            sample = census[int(np.argmax(rows * np.minimum(distinct, _MOST_SHOWN)))]
            values = [value for value in sample.counts.decoded() if isinstance(value, int)]
            yield Disagreement(feature, describe(sample.header.traits, values), rows)


def _listed(values: list[int]) -> str:
    return first_few(values, _MOST_SHOWN)


def _palette(traits: Traits, values: list[int]) -> str:
    colours = [traits.palette[3 * value : 3 * value + 3].ljust(3, b"\0") for value in values]
    pillow = _listed([luminance(colour) for colour in colours])
    opencv = _listed([luminance(colour, rounded=traits.format != "png") for colour in colours])
    is_bilevel = traits.format == "bmp" and traits.palette == _BLACK_AND_WHITE
    return (
        f"Pillow returns {'False and True' if is_bilevel else f'the indices {_listed(values)}'}, "
        f"but OpenCV returns colours, or in grey mode {opencv}"
        + (
            ", as does Pillow's convert('L')"
            if opencv == pillow
            else f". Pillow's convert('L') gives {pillow}"
        )
    )


def _channels(traits: Traits, values: list[int]) -> str:
    if traits.dtype == "uint16":
        high_bytes = _listed([value >> 8 for value in values])
        return f"OpenCV's imread(path, -1) returns {_listed(values)}, but Pillow returns {high_bytes}"
    if traits.dtype != "uint8":
        return f"OpenCV's imread(path, -1) returns {traits.channels} channels, but Pillow cannot open them"
    return (
        f"Pillow returns {traits.channels} channels, as can OpenCV, which gives the target an extra axis. "
        f"convert('L') and imread(path, 0) return {_listed(values)}"
    )


def _few_bits(traits: Traits, values: list[int]) -> str:
    stretched = _listed([value * 255 // (2**traits.bits - 1) for value in values])
    if traits.bits == 1:
        return f"Pillow returns False and True, but OpenCV and Pillow's convert('L') return {stretched}"
    if traits.format == "tiff":
        return f"they store {_listed(values)}, but Pillow returns {stretched}, and OpenCV cannot read them"
    return f"they store {_listed(values)}, but Pillow and OpenCV both return {stretched}"


def _inverted(traits: Traits, values: list[int]) -> str:
    if traits.dtype not in ("uint8", "bool"):
        return f"tifffile and Pillow return {_listed(values)}, but OpenCV's grey mode inverts them or fails"
    white = 2 ** (traits.bits or 8) - 1
    inverted = [255 - value * 255 // white for value in values]
    return (
        f"tifffile returns {_listed(values)}, but OpenCV and Pillow's convert('L') return {_listed(inverted)}"
    )


def _signed(traits: Traits, values: list[int]) -> str:
    return f"tifffile and OpenCV's imread(path, -1) return {values[0]}, but Pillow returns {values[0] % 256}"


def _unsigned(traits: Traits, values: list[int]) -> str:
    return f"tifffile and OpenCV's imread(path, -1) return {values[-1]}, but Pillow {values[-1] - 2**32}"


def _rotated(traits: Traits, values: list[int]) -> str:
    if traits.format == "tiff":
        return "tifffile returns them as stored, but Pillow turns them, and OpenCV may fail"
    return "Pillow returns them as stored, but OpenCV's imread turns them unless its flag is -1"


def _pages(traits: Traits, values: list[int]) -> str:
    return f"Pillow and OpenCV's imread return only the first of {traits.pages:,}"


def _intercept(traits: Traits, values: list[int]) -> str:
    return f"nibabel returns {_listed(values)}, but SimpleITK adds {traits.detail('unapplied_intercept')}"


def _high_bytes(traits: Traits, values: list[int]) -> str:
    return f"Pillow and OpenCV's imread(path, -1) return {_listed(values)}, but its other modes return only 0"


def _all_below_256(census: Census) -> Flags:
    """Where no file needs 16 bits, nothing has warned the user that these are."""
    return files_with(census, census.values > 0) & bool(census.totals.values.max(initial=0) < 256)


def _without_colours(census: Census) -> Flags:
    return ~files_with(census, census.kinds > 0)


def _with_negatives(census: Census) -> Flags:
    return files_with(census, census.values < 0)


def _with_top_bit(census: Census) -> Flags:
    return files_with(census, census.values >= 2**31)


def _with_telling_colours(census: Census) -> Flags:
    """In a plain ramp of greys, each index is its own brightness, so only the indices past it tell."""
    ramps = np.array([_ramp_length(traits.palette) for traits in census.traits.table])[census.traits.ids]
    filled = np.diff(census.offsets) > 0
    filled[filled] = census.values[census.offsets[1:][filled] - 1] >= ramps[filled]
    return filled


def _ramp_length(palette: bytes) -> int:
    return next(
        (index for index in range(256) if palette[3 * index : 3 * index + 3] != bytes([index] * 3)), 256
    )


_Describe = Callable[[Traits, list[int]], str]
_FEATURES: tuple[tuple[str, Callable[[Traits], object], _Describe], ...] = (
    ("a palette", lambda one: one.palette, _palette),
    ("grey in several channels", has_colour_channels, _channels),
    ("under 8 bits a pixel", lambda one: 0 < one.bits < 8 and not (one.palette or one.inverted), _few_bits),
    ("white as zero", lambda one: one.inverted, _inverted),
    (
        "small ids in 16 bits",
        lambda one: (one.format, one.dtype, one.channels) == ("png", "uint16", 1),
        _high_bytes,
    ),
    ("signed bytes", lambda one: one.format == "tiff" and one.dtype == "int8", _signed),
    ("values of 32 bits", lambda one: one.format == "tiff" and one.dtype == "uint32", _unsigned),
    ("an orientation tag", lambda one: one.orientation != 1, _rotated),
    ("several pages", lambda one: one.pages > 1, _pages),
    ("an intercept but no slope", lambda one: one.detail("unapplied_intercept"), _intercept),
)
_NARROWER: dict[_Describe, Callable[[Census], Flags]] = {
    _palette: _with_telling_colours,
    _channels: _without_colours,
    _high_bytes: _all_below_256,
    _signed: _with_negatives,
    _unsigned: _with_top_bit,
}
