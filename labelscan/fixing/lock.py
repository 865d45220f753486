"""Keeps two fixes out of one tree. The locks are on the folders themselves, and end with the process."""

import fcntl
import os
import resource
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress

from labelscan.common.errors import UsageError
from labelscan.fixing import disk
from labelscan.fixing.journal import store
from labelscan.fixing.journal.records import DONE, list_runs, with_ancestors
from labelscan.fixing.planning.destinations import Places

_SPARE_DESCRIPTORS = 1024


@contextmanager
def locked_for_fix(places: Places, folders: set[str]) -> Iterator[None]:
    """Locks the homes of these folders, and those above them whose unfinished fixes this one may finish."""
    unfinished = (one for one in with_ancestors(folders) if any(state != DONE for _, state in list_runs(one)))
    homes = {*map(places.home_of, folders), *unfinished}
    new_folder = places.out if places.out and not os.path.exists(places.out) else None
    if new_folder:
        disk.make_folder(new_folder)
    with locked(homes):
        try:
            for home in homes:
                store.remove_litter(home)
            yield
        finally:
            if new_folder:
                with suppress(OSError):
                    os.rmdir(new_folder)  # Only if nothing was written


@contextmanager
def locked(homes: Collection[str]) -> Iterator[None]:
    """Holds each home alone and shares its ancestors, so that a parent and a child exclude each other."""
    folders = sorted(with_ancestors(homes))
    _allow_descriptors(len(folders) + _SPARE_DESCRIPTORS)
    with ExitStack() as held:
        for folder in folders:
            if folder not in homes and not os.access(folder, os.R_OK):
                continue
            descriptor = os.open(folder, os.O_RDONLY)
            held.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, (fcntl.LOCK_EX if folder in homes else fcntl.LOCK_SH) | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UsageError(f"another fix or undo has locked {folder}; wait for it to end") from None
            except OSError as error:
                if folder in homes:
                    raise UsageError(f"{folder} cannot be locked: {error.strerror}") from None
            else:
                held.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # A forked child would keep it.
        yield


def _allow_descriptors(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        resource.setrlimit(resource.RLIMIT_NOFILE, (count if hard < 0 else min(count, hard), hard))
