"""Masks with ragged edges, and photographs that follow them."""

import numpy as np
from PIL import Image, ImageFilter
from support import save_image

TURNS = [
    lambda pixels, turns=turns, mirror=mirror: np.ascontiguousarray(np.rot90(pixels, turns)[:, ::mirror])
    for mirror in (1, -1)
    for turns in range(4)
]


def scene(seed, classes=5, shape=(96, 128)):
    """Each pixel has the class whose smooth random field is highest there."""
    fields = np.random.default_rng(seed).random((classes, 5, 6), np.float32)
    large = [Image.fromarray(one).resize(shape[::-1], Image.Resampling.BICUBIC) for one in fields]
    return np.argmax(large, axis=0).astype(np.uint8)


def photograph(mask, seed):
    random = np.random.default_rng([1, seed])
    flat = Image.fromarray(random.integers(30, 226, (256, 3), np.uint8)[mask])
    pixels = np.asarray(flat.filter(ImageFilter.GaussianBlur(0.6))) + random.normal(0, 4, (*mask.shape, 3))
    return pixels.clip(0, 255).astype(np.uint8)


def save_scenes(seeds, split="train", root="d"):
    for seed in seeds:
        save_image(f"{root}/masks/{split}/{seed}.png", scene(seed))
        save_image(f"{root}/images/{split}/{seed}.png", photograph(scene(seed), seed))


def finding(report, code):
    return next((one for one in report.findings if one.code == code), None)
