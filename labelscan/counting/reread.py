"""Opens a census row again, for the few that need a closer look."""

from collections.abc import Iterator
from functools import lru_cache, partial

from labelscan.common.errors import UnreadableError
from labelscan.formats.base import Sink
from labelscan.formats.format import Reader
from labelscan.formats.members import Container, Member, fault_of
from labelscan.formats.registry import STORAGE, format_of
from labelscan.formats.tables.row_locations import Block, Gaps, IsBad, count_blocks, first_places, in_blocks
from labelscan.model.census import MEMBER_SEPARATOR, Sample
from labelscan.model.listing import Selection
from labelscan.model.traits import UNKNOWN, Header
from labelscan.storage.source import Source


def open_sample(sample: Sample, selection: Selection) -> Source:
    if (outer := sample.container) is None:
        return Source(sample.path)
    state = (STORAGE.identity(outer), STORAGE.stamps([outer]).tobytes())
    container, members = _members_by_name(outer, selection, state)
    member = members.get(sample.path[len(outer + MEMBER_SEPARATOR) :])
    if member is None:
        raise UnreadableError("it is no longer in its archive")
    [data] = container.read_members(Source(outer), [member])
    return Source(sample.path, data)


def second_reader(source: Source) -> Reader:
    """A shard of classes is one row of a census, so it is read again as a table is."""
    reader = format_of(source).reader
    if reader.read or not reader.container:
        return reader
    return Reader(read=partial(_read, reader.container), locate=partial(_locate, reader.container))


@lru_cache(1)
def _members_by_name(path: str, selection: Selection, state: object) -> tuple[Container, dict[str, Member]]:
    container = format_of(Source(path)).reader.container
    if container is None:
        raise UnreadableError("it is no longer an archive")
    members = container.list_members(Source(path), selection) or []
    return container, {member.name: member for member in members if not fault_of(member)}


def _read(container: Container, source: Source, selection: Selection, sink: Sink) -> Header:
    count_blocks(_classes(container, source, selection)[1], sink)
    return UNKNOWN


def _locate(container: Container, source: Source, selection: Selection, is_bad: IsBad) -> list[str]:
    members, labels = _classes(container, source, selection)
    return first_places(lambda place: members[place].name, labels, is_bad)


def _classes(
    container: Container, source: Source, selection: Selection
) -> tuple[list[Member], Iterator[Block]]:
    from labelscan.discovery.members import choose_files
    from labelscan.formats.containers.webdataset import class_labels

    members = choose_files(source.path, container.list_members(source, selection) or [], selection).members
    return members, in_blocks(class_labels(source, container, members, Gaps()))
