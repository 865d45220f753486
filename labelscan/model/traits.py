"""What is known about a sample besides its values."""

from dataclasses import dataclass
from typing import TypeAlias

Shape: TypeAlias = tuple[int, ...]
Detail: TypeAlias = str | int | float

Details: TypeAlias = tuple[tuple[str, Detail], ...]


@dataclass(frozen=True)
class Traits:
    """How a sample is stored. Those stored alike share one instance, so fields are hashable and never nan."""

    format: str = ""  # "png", "tiff", "nifti", "csv", ...
    dtype: str | None = None  # NumPy's name for the stored type
    unit: str = "pixel"  # What one count is: "pixel", "voxel", "row", "record", ...
    bits: int = 0  # Per value, where fewer than the dtype has
    channels: int = 1  # As stored, even where they turn out equal
    palette: bytes = b""  # RGB triples, where the values are indices into one
    transparent: bool = False  # A colour key or palette alpha, such as PNG's tRNS
    inverted: bool = False  # Zero is shown as white
    lossy: bool = False
    orientation: int = 1  # EXIF
    pages: int = 1  # Frames, pages or series, of which most loaders read only the first
    nodata: int | float | str | None = None  # "nan" for nan
    scaling: tuple[float, float] | None = None  # Slope and intercept, already applied to the values
    affine: tuple[float, ...] | None = None  # Of a volume: 3 rows of 4, from voxel to RAS millimetres
    itk_affine: tuple[float, ...] | None = None  # Where ITK places it otherwise; empty if ITK refuses it
    key: str | None = None  # The array, column or feature that was read
    details: Details = ()  # Facts particular to one format

    @property
    def is_grid(self) -> bool:
        """Whether the labels have positions. A shard of masks counts too."""
        return self.unit in ("pixel", "voxel")

    def detail(self, name: str) -> Detail | None:
        return dict(self.details).get(name)

    def numbered(self, kind: str) -> list[tuple[str, int]]:
        """The details called `kind:NAME`, each as its name and number."""
        start = f"{kind}:"
        return [(key[len(start) :], int(number)) for key, number in self.details if key.startswith(start)]


@dataclass(frozen=True)
class Header:
    """A sample's shape, without colour channels, and its traits."""

    shape: Shape | None
    traits: Traits


UNKNOWN = Header(None, Traits())


def flags(**facts: object) -> Details:
    """A detail for each fact that is true."""
    return tuple((name, 1) for name, is_true in facts.items() if is_true)
