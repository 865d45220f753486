"""Labels beside the images that they belong to."""

from dataclasses import dataclass

from labelscan.model.census import Census
from labelscan.model.values import Integers


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pair i joins row `label_rows[i]` of the labels' census with row `image_rows[i]` of `images`.

    A label can have several images, one for each channel, and an image several labels.
    """

    images: Census  # Headers only
    label_rows: Integers
    image_rows: Integers
    lone_labels: list[str]
    lone_images: list[str]  # Only those that should have a label
