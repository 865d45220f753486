"""Decides what each series of pictures is: by its content, then by its keys, then by its names."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import IntEnum, auto
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from labelscan.discovery.conventions import set_aside
from labelscan.discovery.leftovers import NO_LABELS
from labelscan.discovery.links import Roster, link
from labelscan.discovery.looks import Look
from labelscan.discovery.names import cut_names
from labelscan.discovery.series import Series
from labelscan.discovery.words import Said, is_for_figures, said_by_tag
from labelscan.formats.registry import JPEG_SUFFIXES
from labelscan.model import Basis, Role

_GLANCE = 1024  # Where the first files of each series match, the rest are not compared.
_MOST_FIGURES = 20
_OUTNUMBERED = 20  # Beside so many times more labels, a series is an odd one out.
_MOST_FOR_ONE = 10  # Among more files than this, a single one may find its key by chance.
_FIGURE_SUFFIXES = (".png", ".gif", ".webp", ".npy", ".mat", *JPEG_SUFFIXES)


class Verdict(NamedTuple):
    role: Role
    basis: Basis
    reason: str  # Of a series that is no labels, it is also why its files are skipped.


Verdicts: TypeAlias = dict[Series, Verdict]

NAMED = Verdict("labels", "user", "they were named, or match --glob")
ALL_THERE_IS = Verdict("labels", "user", "they are all that the named folder holds")
MASKS = Verdict("labels", "content", "they hold masks")
NAMED_LABELS = Verdict("labels", "name", "they are named like labels")
IN_DOUBT = Verdict("labels", "guess", "nothing shows that they are anything else")
ONLY_PHOTOGRAPHS = Verdict("labels", "guess", "they look like photographs, but there are no other labels")
NAMED_IMAGES, SEEN_IMAGES = Verdict("images", "name", "images"), Verdict("images", "content", "images")
RENDERING = Verdict("rendering", "name", "not class masks")
OUTPUT = Verdict("output", "name", "a model's output")
FIGURE = Verdict("other", "content", "a picture that is no sample")
NOT_LABELS = Verdict("other", "content", NO_LABELS)


def having(verdicts: Verdicts, role: Role) -> list[Series]:
    return [series for series, verdict in verdicts.items() if verdict.role == role]


class Claim(IntEnum):
    """Why a series may be the labels, the strongest first."""

    SHOWN = auto()  # It holds masks, or is named so and may.
    POSSIBLE = auto()  # Neither its content nor its name speaks against it.
    AGAINST_ITS_NAME = auto()
    AGAINST_ITS_CONTENT = auto()
    READABLE = auto()
    NONE = auto()


def roles_of(series: list[Series], has_other_labels: Callable[[], bool], is_alone: bool) -> Verdicts:
    """Takes the series with the strongest claim for the labels, and places the rest around them.

    `is_alone` says that the root holds nothing but pictures. All that may be images get that role.
    """
    series, reasons = set_aside(series)
    if len(series) == 1 and is_alone and not reasons and series[0].is_read:
        return {series[0]: ALL_THERE_IS}
    verdicts = {one: Verdict("other", "convention", reason) for one, reason in reasons.items()}
    verdicts |= dict.fromkeys(_figures(series, has_other_labels), FIGURE)
    claims = {one: _claim(one, series) for one in series if one not in verdicts and one.is_read}
    if Claim.SHOWN not in claims.values() and has_other_labels():
        claims = {one: claim for one, claim in claims.items() if claim is Claim.AGAINST_ITS_CONTENT}
    best = min(claims.values(), default=Claim.NONE)
    chosen = [one for one, claim in claims.items() if claim is best]
    lossless, labels = [one for one in chosen if not one.is_lossy], []
    for one in chosen:
        verdict = MASKS if one.look.is_crisp else NAMED_LABELS if one.said is Said.LABELS else IN_DOUBT
        # A JPEG in doubt is the image of a lossless file with its key.
        if not (verdict is IN_DOUBT and one.is_lossy and _mostly_match(lossless, one)):
            verdicts[one] = verdict if best < Claim.READABLE else ONLY_PHOTOGRAPHS
            labels.append(one)
    return verdicts | {one: _beside(one, labels, has_other_labels) for one in series if one not in verdicts}


def _claim(one: Series, series: list[Series]) -> Claim:
    if one.said is Said.OUTPUT:
        return Claim.NONE
    if one.said is Said.IMAGES and _lies_among_its_images(one, series):
        return Claim.SHOWN
    if one.said in (Said.IMAGES, Said.DERIVED):
        return Claim.AGAINST_ITS_NAME if one.look.is_crisp else Claim.READABLE
    # Only loss makes a mask in a folder of images look soft.
    is_scan = one.look is Look.SOFT and one.home[0] is Said.IMAGES and not one.is_lossy
    may_be_masks = one.look not in (Look.PHOTOGRAPHS, Look.NO_LABELS) and not is_scan
    if one.said is Said.LABELS:
        return Claim.SHOWN if may_be_masks else Claim.AGAINST_ITS_CONTENT
    if one.look is Look.NO_LABELS:
        return Claim.NONE
    return Claim.SHOWN if one.look.is_crisp else Claim.POSSIBLE if may_be_masks else Claim.READABLE


def _lies_among_its_images(one: Series, series: list[Series]) -> bool:
    """Tells whether masks share a folder of images with them, where no folder is named for labels."""
    if any(other.home[0] is Said.LABELS for other in series) or one.home[0] is not Said.IMAGES:
        return False
    beside = [other for other in series if other.folders == one.folders and other is not one]
    # Resizing softens masks, which then differ from JPEGs only in their suffix.
    is_softened = any(other.is_lossy for other in beside) and not one.is_lossy and one.look is Look.SOFT
    beside = [other for other in beside if not other.look.is_crisp]
    return bool(beside) and (one.look.is_crisp or is_softened) and _mostly_match([one], *beside)


def _figures(series: list[Series], has_other_labels: Callable[[], bool]) -> list[Series]:
    """Finds the few loose pictures that match no sample, where the samples lie elsewhere."""
    named = [one for one in series if one.said is Said.LABELS]
    most = max((len(one.paths) for one in named), default=0)
    images = cache(lambda: sum(len(one.paths) for one in series if _shows_images(one)))

    def may_be_figure(one: Series) -> bool:
        if (size := len(one.paths)) > _MOST_FIGURES or one.suffix not in _FIGURE_SUFFIXES:
            return False
        is_numbered = size > 1 and all(name.stem[-1:].isdigit() for name in cut_names(one.paths, ""))
        if one.home[0] is Said.LABELS or (is_numbered and not any(map(is_for_figures, one.folders))):
            return False
        if any(other.folders == one.folders and other is not one for other in named):
            return False
        if one.said is Said.LABELS:  # Beside hundreds of masks, a lone gt.png is an illustration.
            return most >= _OUTNUMBERED * size
        if one.said is Said.OUTPUT or _shows_images(one):
            return False
        return bool(named) or images() > 3 * size or (one.look.is_crisp and has_other_labels())

    loose = dict.fromkeys(filter(may_be_figure, series))
    rest = Roster([one for one in series if one not in loose])
    some = Roster([one for one in loose if one.paths[1:] or len(rest.paths) <= _MOST_FOR_ONE])
    matched = np.bincount(some.owners, some.marked(link(some, rest).labels))
    samples = {one for one, count in zip(some.series, matched, strict=True) if 2 * count >= len(one.paths)}
    return [one for one in loose if one not in samples]


def _shows_images(one: Series) -> bool:
    return (
        one.said is Said.IMAGES or one.look is Look.PHOTOGRAPHS or (one.is_lossy and one.look is Look.UNKNOWN)
    )


def _beside(one: Series, labels: list[Series], has_other_labels: Callable[[], bool]) -> Verdict:
    """Places a series that was not the first choice."""
    if one.said is Said.OUTPUT:
        return OUTPUT
    if one.said is Said.IMAGES or not one.is_read:
        # Masks are often named after their images, which then lie elsewhere.
        is_among_masks = one.home[0] is Said.NOTHING and any(other.folders == one.folders for other in labels)
        return (
            MASKS if is_among_masks and one.look.is_crisp and not _mostly_match(labels, one) else NAMED_IMAGES
        )
    if one.look is Look.NO_LABELS:
        return NOT_LABELS
    if one.said is Said.DERIVED:
        return _rendering_or_masks(one, labels)
    if one.said is Said.LABELS and one.home[0] is Said.IMAGES:
        return SEEN_IMAGES
    near = [other for other in labels if _lie_together(one, other)]
    if _stands_for_masks(one, near, labels):
        return NAMED_LABELS if one.said is Said.LABELS else IN_DOUBT
    # Unless it lies like a split of images, what could not be seen is scanned.
    is_unseen = one.look is Look.UNKNOWN and one.said is Said.NOTHING and not (one.is_lossy or near)
    return IN_DOUBT if is_unseen and one.folders[-1:] != ("*",) and not has_other_labels() else SEEN_IMAGES


def _lie_together(one: Series, other: Series) -> bool:
    said, depth = one.home
    if said is Said.LABELS and other.home == one.home:
        return one.folders[:depth] == other.folders[:depth]
    return one.folders == other.folders


def _stands_for_masks(one: Series, near: list[Series], labels: list[Series]) -> bool:
    """Tells whether photographs are in the place of masks, which is a fault. Images have a mask."""
    size, total = len(one.paths), sum(len(other.paths) for other in near)
    has_twins = any(other.folders == one.folders and other.tag == one.tag for other in near)
    if not has_twins and (size == 1 or (one.starts_with_tag and _OUTNUMBERED * size < total)):
        return one.said is Said.LABELS or 2 * size < total  # Their keys could match by chance.
    others = [other for other in labels if other.folders == one.folders or other not in near]
    return (one.said is Said.LABELS or 2 * size * len(near) < total) and not _mostly_match(others, one)


def _rendering_or_masks(one: Series, labels: list[Series]) -> Verdict:
    """Places a series that is named like a rendering or an instance map."""
    if not one.look.is_crisp:
        return SEEN_IMAGES if one.look is Look.PHOTOGRAPHS else RENDERING
    if one.look is Look.BINARY and any(
        other.folders[: other.home[1]] == one.folders[:-1] != other.folders and other.home[0] is Said.LABELS
        for other in labels
    ):
        return MASKS  # It is a class, as MVTec's ground_truth/color is.
    # cam1.png does not render ir1.png, and red_color.png may render nothing.
    is_named_apart = one.starts_with_tag and said_by_tag(one.tag) is Said.NOTHING
    shown = [other for other in labels if not is_named_apart or other.tag == one.tag]
    if not _mostly_match(shown, one) and not _mostly_match([one], *shown):
        return MASKS if any(other.suffix == one.suffix for other in labels) else RENDERING
    # Where no name speaks for the others, a map of instances has as good a claim as they.
    is_outranked = one.look is Look.COLOURS or any(other.said is Said.LABELS for other in labels)
    return RENDERING if is_outranked else MASKS


def _mostly_match(labels: Sequence[Series], *images: Series) -> bool:
    """Tells whether half of either side has a partner. A single file needs more than a chance one."""
    fewer, more = sorted(sum(len(one.paths) for one in side) for side in (labels, images))
    if not fewer:
        return False
    for most in (_GLANCE, None) if fewer > 1 and more > _GLANCE else (_GLANCE,):
        own, other = (
            Roster([replace(one, paths=one.paths[:most]) for one in side]) for side in (labels, images)
        )
        links = link(own, other)
        low, high = sorted((own.marked(links.labels).mean(), other.marked(links.images).mean()))
        if high >= 0.5 and (fewer > 1 or low >= 1 / _MOST_FOR_ONE):
            return True
    return False
