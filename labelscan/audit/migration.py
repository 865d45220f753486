"""Brings a census of version 1 up to date."""

import os
from dataclasses import replace

import numpy as np

from labelscan.formats.registry import CONTAINER_SUFFIXES
from labelscan.model import MEMBER_SEPARATOR, Census, Traits


def from_version_1(census: Census) -> Census:
    """Version 1 gave skipped members the format "skipped", and did not mark the paths of members."""
    return replace(
        census,
        skipped=census.traits.converted(
            lambda one: str(one.detail("reason")) if one.format == "skipped" else None
        ),
        traits=census.traits.converted(lambda one: Traits() if one.format == "skipped" else one),
        member_lengths=np.fromiter(map(_member_length, census.paths), np.int32, len(census)),
    )


def _member_length(path: str) -> int:
    end = path.find(MEMBER_SEPARATOR)
    while end >= 0 and not (path[:end].lower().endswith(CONTAINER_SUFFIXES) or os.path.isfile(path[:end])):
        end = path.find(MEMBER_SEPARATOR, end + 1)
    return 0 if end < 0 else len(path) - end
