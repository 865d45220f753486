"""Counts files with their formats' own readers."""

import os
from functools import lru_cache
from types import ModuleType
from typing import TYPE_CHECKING

from labelscan.common.errors import UnreadableError, UsageError
from labelscan.counting.devices import Devices
from labelscan.counting.pool import Pool
from labelscan.counting.sinks import CountingSink
from labelscan.formats import format_of
from labelscan.formats.base import Source
from labelscan.formats.suffixes import MASK_SUFFIXES, container_of
from labelscan.model.census import MEMBER_SEPARATOR, Census, Sample
from labelscan.model.listing import Selection

if TYPE_CHECKING:
    from labelscan.counting.containers import ClassShard
    from labelscan.formats.containers.container import Member


def count_sources(sources: list[Source], selection: Selection, pool: Pool, devices: Devices) -> Census:
    """Counts what the PNG decoders were not offered, or declined. The rows are in no particular order."""
    parts = []
    if texts := [source for source in sources if source.path.endswith(".txt")]:
        from labelscan.counting.yolo_batches import count_plain_yolo

        counted, rest = count_plain_yolo(texts)
        parts.append(counted)
        sources = rest + [source for source in sources if not source.path.endswith(".txt")]
    if tiffs := [source for source in sources if is_tiff(source.path)]:
        counted, rest = devices.count_tiffs(tiffs)
        parts.append(counted)
        sources = rest + [source for source in sources if not is_tiff(source.path)]
    samples = []
    for source in sources:
        result = _count_any(source, selection, pool, devices)
        if isinstance(result, Sample):
            samples.append(result)
        else:
            parts.append(result)
    return Census.concatenate([*parts, Census.of(samples)])


def is_tiff(path: str) -> bool:
    return path[-5:].lower().endswith(MASK_SUFFIXES["tiff"])


def count_source(source: Source, selection: Selection, pool: Pool) -> Sample:
    """Counts a file that is one sample. A fault in the file becomes the sample's error."""
    result = _count_any(source, selection, pool, None)
    assert isinstance(result, Sample)
    return result


def describe_failure(error: Exception) -> str:
    if isinstance(error, UnreadableError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"cannot be read: {error.strerror}"
    if isinstance(error, MemoryError):
        return "too large for the free memory"
    return f"damaged: {error}" if str(error) else f"damaged: {type(error).__name__}"


def open_sample(path: str, selection: Selection) -> Source:
    """The source of a census row, for a second read."""
    outer = container_of(path)
    if outer == path:
        return Source(path)
    status = os.stat(outer)
    module, members = _members_by_name(outer, selection, (status.st_ino, status.st_size, status.st_ctime_ns))
    member = members.get(path[len(outer + MEMBER_SEPARATOR) :])
    if member is None:
        raise UnreadableError("it is no longer in its archive")
    [data] = module.read_members(Source(outer), [member])
    return Source(path, data)


def second_reader(source: Source) -> "ModuleType | ClassShard":
    """What reads the labels of a census row again."""
    module = format_of(source)
    if hasattr(module, "read"):
        return module
    from labelscan.counting.containers import ClassShard

    return ClassShard(module)


@lru_cache(1)
def _members_by_name(
    path: str, selection: Selection, stamp: tuple[int, ...]
) -> tuple[ModuleType, dict[str, "Member"]]:
    from labelscan.formats.containers.container import fault_of

    module = format_of(Source(path))
    members = module.list_members(Source(path), selection) or []
    return module, {member.name: member for member in members if not fault_of(member)}


def _count_any(source: Source, selection: Selection, pool: Pool, devices: Devices | None) -> Sample | Census:
    pool.raise_if_stopped()
    try:
        module = format_of(source)
        if devices and source.data is None and hasattr(module, "list_members"):
            members = module.list_members(source, selection)
            if members is not None:
                return _count_members(source, module, members, selection, pool, devices)
        if not hasattr(module, "read"):
            raise UnreadableError("an archive inside an archive is not opened; unpack the outer one")
        sink = CountingSink(pool)
        header = module.read(source, selection, sink)
    except UsageError:
        raise
    except Exception as error:  # Libraries raise anything at all on a damaged file.
        return Sample(source.path, error=describe_failure(error))
    return Sample(source.path, header, sink.counter.counts())


def _count_members(
    source: Source,
    module: ModuleType,
    members: list["Member"],
    selection: Selection,
    pool: Pool,
    devices: Devices,
) -> Census:
    from labelscan.counting.containers import Container

    def count_general(sources: list[Source], own_pool: Pool) -> Census:
        return count_sources(sources, selection, own_pool, devices)

    return Container(source, module, pool, devices, count_general).count(members, selection)
