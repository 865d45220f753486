"""A TIFF's traits, from the tags that the native decoder or tifffile has read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan.formats.pixels import shown_palette
from labelscan.model import Traits

WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, YCBCR = 0, 1, 2, 3, 6


def page_traits(
    dtype: np.dtype[Any],
    photometric: int,
    orientation: int,
    colour_map: Sequence[int] | NDArray[Any] | None,
    nodata: int | float | None,
) -> Traits:
    palette = b""
    if photometric == PALETTE and colour_map is not None:
        entries = np.reshape(colour_map, (3, -1)).T[:256]
        palette = (entries >> 8 if entries.max() > 255 else entries).astype(np.uint8).tobytes()
    return Traits(
        format="tiff",
        dtype=dtype.name,
        palette=shown_palette(palette),
        inverted=photometric == WHITE_IS_ZERO,
        orientation=int(orientation) if orientation in range(1, 9) else 1,
        nodata="nan" if nodata != nodata else nodata,
    )


def with_channels(traits: Traits, channels: int, colours: int) -> Traits:
    """Channels that are not colours are bands."""
    return replace(traits, channels=channels, details=(("bands", channels),) if channels > colours else ())


def native_traits(
    kind: str,
    sample_bytes: int,
    samples: int,
    colours: int,
    photometric: int,
    orientation: int,
    colour_map: list[int],
    nodata: str,
) -> Traits:
    dtype = np.dtype(f"{kind}{sample_bytes}")
    traits = page_traits(dtype, photometric, orientation, colour_map, parse_nodata(nodata, dtype))
    return with_channels(traits, samples, colours)


def parse_nodata(text: object, dtype: np.dtype[Any]) -> int | float | None:
    """As the pixels hold it: "-3.4028235e+38" names a float32, not the nearest float64."""
    if not isinstance(text, str):
        return None
    try:
        value = int(text) if text.strip("+- ").isdecimal() else float(text.replace(",", "."))
    except ValueError:
        return None
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            value = float(dtype.type(float(value)))
    return int(value) if abs(value) < 2**63 and value % 1 == 0 else value
