"""Counts the members of an archive or a Parquet image column, on all cores and in bounded memory."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from labelscan.counting.devices import Devices
from labelscan.counting.pool import Pool
from labelscan.counting.samples import count_sources
from labelscan.counting.sinks import CountingSink
from labelscan.discovery.members import Choice, choose_files, choose_rows
from labelscan.formats.containers.webdataset import class_labels, holds_number
from labelscan.formats.format import Format
from labelscan.formats.members import MAX_MEMBER_BYTES, Container, Member, check_repeats, fault_of
from labelscan.formats.registry import FORMATS
from labelscan.formats.tables.row_locations import Gaps, count_blocks, in_blocks
from labelscan.model import MEMBER_SEPARATOR, Census, Column, Counts, Header, Sample, Selection, Traits
from labelscan.model.values import NO_COUNTS
from labelscan.storage import Source

Work: TypeAlias = Callable[[], Census]

_BATCH_BYTES = 16 << 20
_LARGE_MEMBER = threading.Lock()  # Held while one is in memory


def count_members(
    selection: Selection, pool: Pool, devices: Devices, source: Source, format: Format
) -> Census | None:
    container = format.reader.container
    if container is None or (members := container.list_members(source, selection)) is None:
        return None
    census = _Counting(source, format.name, container, selection, pool, devices).count(members)
    lengths = np.fromiter(map(len, census.paths), np.int32, len(census)) - len(source.path)
    return replace(census, member_lengths=lengths)


@dataclass(frozen=True)
class _Counting:
    source: Source
    format_name: str
    container: Container
    selection: Selection
    pool: Pool
    devices: Devices

    def count(self, members: list[Member]) -> Census:
        """One row for each member, and one for the container where there is something to say about it."""
        path, selection = self.source.path, self.selection
        choice = (choose_rows if self.container.holds_rows else choose_files)(path, members, selection)
        gaps = Gaps()
        gaps.note(*choice.unlabelled)
        parts = [_skipped_rows(list(map(self._path, names)), why) for why, names in choice.skipped.items()]
        if choice.members and choice.key and not self.container.holds_rows and holds_number(choice.key):
            parts.append(self._count_classes(choice, gaps))
        elif choice.members or gaps.count:
            parts.append(self._count_masks(choice))
            parts += [self._own_row(gaps.count, details=gaps.details())] if gaps.count else []
        elif members and (selection.glob or selection.exclude) and not parts:
            parts.append(_skipped_rows([path], "no member passes --glob and --exclude"))
        else:
            parts.append(self._own_row(0, details=(("members", len(members)),)))
        return Census.concatenate(parts)

    def _path(self, name: str) -> str:
        return self.source.path + MEMBER_SEPARATOR + name

    def _own_row(self, samples: int, counts: Counts = NO_COUNTS, **traits: Any) -> Census:
        header = Header((samples,), Traits(self.format_name, unit="record", **traits))
        return Census.of([Sample(self.source.path, header, counts)])

    def _count_classes(self, choice: Choice, gaps: Gaps) -> Census:
        """A shard of classes is one entry, like a table."""
        sink = CountingSink(self.pool)
        labels = class_labels(self.source, self.container, choice.members, gaps)
        labelled, dtype = count_blocks(in_blocks(labels), sink)
        counts = sink.counter.counts()
        return self._own_row(
            labelled + gaps.count, counts, dtype=dtype, key=choice.key, details=gaps.details()
        )

    def _count_masks(self, choice: Choice) -> Census:
        faults = [
            Sample(self._path(one.name), error=fault) for one in choice.members if (fault := fault_of(one))
        ]
        sound = [member for member in choice.members if not fault_of(member)]
        check_repeats(sum(one.size for before, one in pairwise(sound) if one.offset == before.offset))
        census = Census.concatenate(self.pool.map(lambda work: work(), self._work(sound)))
        traits = census.traits.converted(lambda one: replace(one, key=one.key or choice.key))
        return Census.concatenate([replace(census, traits=traits), Census.of(faults)])

    def _work(self, members: list[Member]) -> Iterator[Work]:
        """Advances under the pool's lock, so it reads only what the workers cannot read for themselves."""
        read = partial(self.container.read_members, self.source)
        shared = read(members) if self.container.reads_in_order(self.source) else None
        for batch in self._batches(members):
            sources = map(Source, [self._path(member.name) for member in batch], shared or read(batch))
            if batch[0].size > MAX_MEMBER_BYTES // self.pool.jobs:
                # With a pool of its own, since the idle threads of this one may be waiting for the lock.
                with _LARGE_MEMBER:
                    census = count_sources(self.selection, Pool(1), self.devices, list(sources))
                yield partial(Census.concatenate, [census])
            else:
                yield partial(self._count_batch, iter(list(sources)) if shared else sources)

    def _batches(self, members: list[Member]) -> Iterator[list[Member]]:
        start = 0
        most_bytes = min(_BATCH_BYTES, MAX_MEMBER_BYTES // self.pool.jobs)
        while start < len(members):
            waiting = len(members) - start
            if members[start].name.lower().endswith(".png") or self.container.holds_rows:
                most = self.devices.batch_size(waiting)
            else:
                most = self.pool.share(waiting, waiting)
            stop, size = start + 1, members[start].size
            while stop < start + min(most, waiting) and (size := size + members[stop].size) <= most_bytes:
                stop += 1
            yield members[start:stop]
            start = stop

    def _count_batch(self, sources: Iterator[Source]) -> Census:
        pngs: list[Source] = []
        others: list[Source] = []
        for source in sources:
            (pngs if FORMATS["png"].claims(source.path, source.data or b"") else others).append(source)
        parts = []
        for count in (self.devices.count_members, self.devices.count_dense):
            if pngs:
                answered, pngs = count(pngs)
                parts.append(answered)
        parts.append(count_sources(self.selection, self.pool, self.devices, pngs + others))
        return Census.concatenate(parts)


def _skipped_rows(paths: list[str], reason: str) -> Census:
    return Census.build(paths, skipped=Column.filled(reason, len(paths)))
