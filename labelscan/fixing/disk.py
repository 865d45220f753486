"""File operations that a crash or a power cut cannot leave half done."""

import errno
import hashlib
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

_HASH_BLOCK = 1 << 18


def content_hash(path: str) -> str | None:
    """None where there is no file."""
    digest = hashlib.sha256()
    try:
        with open(path, "rb", buffering=0) as file:
            while block := file.read(_HASH_BLOCK):
                digest.update(block)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    return digest.hexdigest()


@contextmanager
def new_file(path: str, like: str | None = None) -> Iterator[BinaryIO]:
    """A file that is on the disk when the block ends, with the owner and permissions of `like`."""
    remove(path)  # A leftover may be a hard link to a file that matters.
    mode = 0o600 if like else 0o666
    with open(path, "x+b", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        yield file
        file.flush()
        if like:
            _copy_access(like, file.fileno())
        os.fsync(file.fileno())


def _copy_access(like: str, descriptor: int) -> None:
    """Sets all that this user and this file system allow."""
    wanted, given = os.stat(like), os.fstat(descriptor)
    if (wanted.st_uid, wanted.st_gid) != (given.st_uid, given.st_gid):
        for owner in ((-1, wanted.st_gid), (wanted.st_uid, -1)):
            with _if_allowed():
                os.fchown(descriptor, *owner)
    with _if_allowed():
        names = os.listxattr(like) if hasattr(os, "listxattr") else []
        # An access list goes last, as it may take away the right to set the others.
        for name in sorted(names, key=lambda name: name.startswith("system.")):
            with _if_allowed():
                os.setxattr(descriptor, name, os.getxattr(like, name))
    with _if_allowed():
        os.fchmod(descriptor, stat.S_IMODE(wanted.st_mode))


@contextmanager
def _if_allowed() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EACCES, errno.ENOTSUP, errno.ENOSYS, errno.EINVAL):
            raise


def copy(source: str, target: str) -> None:
    with open(source, "rb") as old, new_file(target, like=source) as new:
        shutil.copyfileobj(old, new)
    status = os.stat(source)
    with _if_allowed():
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def link_or_copy(source: str, target: str) -> None:
    """Copies where there are no hard links, or none for this user."""
    try:
        os.link(source, target)
    except FileExistsError:
        os.unlink(target)
        link_or_copy(source, target)
    except OSError:
        copy(source, target)


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def make_folder(path: str, like: str | None = None) -> None:
    """With `like`, whoever may work in that folder may work in this one, even if root made it."""
    if os.path.isdir(path):
        return
    make_folder(os.path.dirname(path))
    os.mkdir(path)
    if like:
        with _opened(path) as descriptor:
            _copy_access(like, descriptor)
    sync_folders([os.path.dirname(path)])


@contextmanager
def _opened(folder: str) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def sync_folders(folders: Iterable[str]) -> None:
    """Makes the names in them last."""
    for folder in set(folders):
        with _if_allowed(), _opened(folder) as descriptor:
            os.fsync(descriptor)


def append(path: str, line: bytes) -> None:
    """Adds all of the line or none, short of a crash."""
    size = os.path.getsize(path)
    try:
        with open(path, "ab") as file:
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        os.truncate(path, size)
        raise
