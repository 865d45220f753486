"""A small dataset of street scenes whose class numbers start at 1, a common fault."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

CLASSES = ("road", "sky", "building", "tree", "car")
_ROAD, _SKY, _BUILDING, _TREE, _CAR = range(1, len(CLASSES) + 1)
_SPLITS = {"train": 18, "val": 6}
_WIDTH, _HEIGHT, _HORIZON = 256, 128, 80


def write_dataset(folder: Path) -> None:
    """Writes masks/train, masks/val and classes.txt."""
    random = np.random.default_rng(0)
    for split, files in _SPLITS.items():
        (folder / "masks" / split).mkdir(parents=True)
        for number in range(files):
            _street(random).save(folder / "masks" / split / f"{number:03}.png")
    (folder / "classes.txt").write_text("\n".join(CLASSES) + "\n")


def _street(random: np.random.Generator) -> Image.Image:
    mask = Image.new("L", (_WIDTH, _HEIGHT), _SKY)
    draw = ImageDraw.Draw(mask)
    for left, width, top in random.integers((-20, 25, 10), (_WIDTH, 60, 55), (7, 3)).tolist():
        draw.rectangle((left, top, left + width, _HORIZON), _BUILDING)
    draw.rectangle((0, _HORIZON, _WIDTH, _HEIGHT), _ROAD)
    for centre, radius in random.integers((0, 10), (_WIDTH, 20), (3, 2)).tolist():
        crown = _HORIZON - 10 - radius
        draw.ellipse((centre - radius, crown - radius, centre + radius, crown + radius), _TREE)
        draw.rectangle((centre - 1, crown, centre + 1, _HORIZON), _TREE)
    for lane in random.choice(4, random.integers(1, 4), replace=False).tolist():
        _draw_car(draw, 64 * lane + int(random.integers(0, 6)), int(random.integers(94, 120)))
    return mask


def _draw_car(draw: ImageDraw.ImageDraw, left: int, bottom: int) -> None:
    scale = (bottom - 50) / 60  # Nearer cars are larger.

    def points(*corners: tuple[int, int]) -> list[tuple[int, int]]:
        return [(left + round(across * scale), bottom - round(up * scale)) for across, up in corners]

    draw.rounded_rectangle(points((0, 11), (48, 0)), 3, _CAR)
    draw.polygon(points((8, 11), (15, 20), (32, 20), (40, 11)), _CAR)
    for wheel in (6, 33):
        draw.ellipse(points((wheel, 4), (wheel + 9, -5)), _CAR)
