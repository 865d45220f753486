"""Identifies the code and the folder that saved counts came from. A cache is reused only if both match."""

import os
import zlib
from functools import cache
from pathlib import Path

from labelscan import __version__, _cpu

_PACKAGE = Path(__file__).parents[1]


@cache
def describe_readers() -> str:
    """The release and a checksum of its code, so that no cache outlives a change to a reader."""
    sources = sorted(_PACKAGE.rglob("*.py"))  # All of them, so that no reader can move out of sight.
    checksum = 0
    for path in [*sources, Path(_cpu.__file__)]:
        checksum = zlib.crc32(path.read_bytes(), checksum)
    return f"{__version__} {checksum:08x}"


def describe_folder(path: str) -> tuple[int, ...]:
    """Its inode, which survives a move, and a checksum of its real path, which survives a new mount."""
    try:
        return os.stat(path or ".").st_ino, zlib.crc32(os.fsencode(os.path.realpath(path)))
    except OSError:
        return ()
