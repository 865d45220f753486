"""New files that are unlike the old ones."""

import math
from collections.abc import Hashable

import numpy as np

from labelscan.census import Census
from labelscan.checks.drift_shares import changed_shares
from labelscan.checks.registry import check
from labelscan.column import Column
from labelscan.evidence import Evidence
from labelscan.findings import Finding
from labelscan.phrases import amount, first_few
from labelscan.totals import sum_by_value
from labelscan.traits import Traits
from labelscan.values import Flags, Integers

_CHANCE = 1e-3  # Anything likelier than this in an ordinary batch passes.
_SIZE_FACTOR = 2


@check("drift")
def drift(evidence: Evidence) -> Finding | None:
    """The files that are new since the `--baseline` are unlike the old ones.

    They have values, class shares, sizes or encodings that the old files give no reason to expect. Often
    the annotation tool, its export settings or its list of classes has changed. A batch whose ids are all
    shifted by one stays in range, so no loss raises an error and the model learns the wrong classes.

    Look at a few of the new files. If the change is intended, save a new baseline with `--cache FILE`.
    Drift is a warning; `--strict` makes it fail the run.
    """
    if evidence.changes is None or not evidence.changes.new.any():
        return None
    census = evidence.census
    new, old = evidence.changes.new & ~census.unreadable, ~evidence.changes.new & ~census.unreadable
    if not (new.any() and old.any()):
        return None
    shares = changed_shares(census, new, old, evidence.spec)
    signs = [
        (shares, new) if shares else None,
        _new_values(census, new, old),
        _new_sizes(census, new, old),
        _new_encodings(census, new, old),
    ]
    if not (found := [sign for sign in signs if sign]):
        return None
    paths = census.paths_at(np.logical_or.reduce([rows for _, rows in found]))
    differ = amount(len(paths), "new file differs", "new files differ")
    return Finding("drift", f"{differ} from the old ones: {'; '.join(text for text, _ in found)}", paths)


def _new_values(census: Census, new: Flags, old: Flags) -> tuple[str, Flags] | None:
    entries = np.repeat(new, np.diff(census.offsets))
    batch = sum_by_value(census.kinds[entries], census.values[entries], census.counts[entries])
    totals = census.totals
    old_files = totals.files.copy()
    for kind in np.unique(batch.kinds):
        rows = np.flatnonzero(
            (totals.kinds == kind) & np.isin(totals.values, batch.values[batch.kinds == kind])
        )
        old_files[rows] -= batch.files[batch.kinds == kind]  # Both are in the same order.
    novel = totals.take(old_files == 0)
    if not len(novel):
        return None
    entries[entries] = np.isin(census.values[entries], novel.values)
    rows_with_novel = census.count_per_file(entries) > 0
    if not _is_surprising(rows_with_novel, new, old, old_files):
        return None
    return f"new values {first_few(novel.take(slice(4)).decoded(), 4, len(novel))}", rows_with_novel


def _new_sizes(census: Census, new: Flags, old: Flags) -> tuple[str, Flags] | None:
    grids = census.traits.where(lambda traits: traits.unit in ("pixel", "voxel"))
    grids &= census.shapes.where(lambda shape: shape and len(shape) > 1)  # Tables may have any length.
    new, old = new & grids, old & grids
    if not (new.any() and old.any()):
        return None
    names = _renamed(census.shapes, [" x ".join(map(str, shape or ())) for shape in census.shapes.table])
    if sign := _novelty("size", names, new, old):
        return sign
    areas = np.array([math.prod(shape or ()) for shape in census.shapes.table], float)[census.shapes.ids]
    lowest, highest = np.quantile(areas[old], [0.01, 0.99])
    beyond = new & ((areas < lowest / _SIZE_FACTOR) | (areas > highest * _SIZE_FACTOR))
    if np.count_nonzero(beyond) < max(3, np.count_nonzero(new) / 2):
        return None
    return f"sizes such as {names[int(beyond.argmax())]}, not {_commonest(names, old)}", beyond


def _new_encodings(census: Census, new: Flags, old: Flags) -> tuple[str, Flags] | None:
    return _novelty("encoding", _renamed(census.traits, list(map(_encoding, census.traits.table))), new, old)


def _encoding(traits: Traits) -> str:
    depth = f"{traits.bits}-bit" if traits.bits and not traits.palette else traits.dtype
    layout = "palette" if traits.palette else f"{traits.channels}-channel" if traits.channels > 1 else None
    return " ".join(filter(None, ["lossy" if traits.lossy else None, depth, layout, traits.format]))


def _renamed(column: Column[Hashable], names: list[str]) -> Column[str]:
    merged = Column.of(names)
    return Column(merged.table, merged.ids[column.ids])


def _novelty(noun: str, column: Column[str], new: Flags, old: Flags) -> tuple[str, Flags] | None:
    old_files = _files_per_item(column, old)
    novel = new & (old_files == 0)[column.ids]
    if not _is_surprising(novel, new, old, old_files):
        return None
    return f"{noun} {_commonest(column, novel)}, not {_commonest(column, old)}", novel


def _files_per_item(column: Column[str], rows: Flags) -> Integers:
    return np.bincount(column.ids[rows], minlength=len(column.table))


def _commonest(column: Column[str], rows: Flags) -> str:
    return column.table[int(_files_per_item(column, rows).argmax())]


def _is_surprising(novel: Flags, new: Flags, old: Flags, holders: Integers) -> bool:
    """Whether too many new files show an item that no old file does. `holders` counts old files by item.

    Where sizes or instance ids vary freely, some always will. Good and Turing estimate how often: about as
    often as the old files showed an item that hardly any other did.
    """
    found, new_files, old_files = int(novel.sum()), int(new.sum()), int(old.sum())
    rare = (holders > 0) & (holders <= min(2, old_files // 2))
    expected = min(int(rare.sum()), old_files)
    if not (found and expected):
        return bool(found)
    overall = (found + expected) / (new_files + old_files)
    if found / new_files <= overall:
        return False
    # The log-likelihood ratio of two rates to one bounds the chance of so large a gap.
    ratio = sum(
        count * math.log(count / (files * rate))
        for hits, files in ((found, new_files), (expected, old_files))
        for count, rate in ((hits, overall), (files - hits, 1 - overall))
        if count
    )
    return ratio > -math.log(_CHANCE)
