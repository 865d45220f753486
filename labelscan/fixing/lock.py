"""Keeps two fixes out of one tree. The locks are on the folders themselves, and end with the process."""

import fcntl
import os
import resource
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager

from labelscan.common import UsageError, with_ancestors

_SPARE_DESCRIPTORS = 1024


@contextmanager
def locked(trees: Collection[str]) -> Iterator[None]:
    """Holds each folder alone and shares its ancestors, so that a parent and a child exclude each other."""
    folders = sorted(with_ancestors(trees))
    _allow_descriptors(len(folders) + _SPARE_DESCRIPTORS)
    with ExitStack() as held:
        for folder in folders:
            if folder not in trees and not os.access(folder, os.R_OK):
                continue
            descriptor = os.open(folder, os.O_RDONLY)
            held.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, (fcntl.LOCK_EX if folder in trees else fcntl.LOCK_SH) | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UsageError(f"another fix or undo has locked {folder}; wait for it to end") from None
            except OSError as error:
                if folder in trees:
                    raise UsageError(f"{folder} cannot be locked: {error.strerror}") from None
            else:
                held.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # A forked child would keep it.
        yield


def _allow_descriptors(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        resource.setrlimit(resource.RLIMIT_NOFILE, (count if hard < 0 else min(count, hard), hard))
