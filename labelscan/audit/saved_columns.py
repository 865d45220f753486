"""A census's columns as plain arrays, and back. Whatever is read is checked."""

import json
import operator
from collections.abc import Callable
from dataclasses import fields
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from labelscan.audit.stamped import Stamped
from labelscan.model.census import Census
from labelscan.model.column import Column
from labelscan.model.traits import Traits
from labelscan.model.values import Integers, Kind, Other

Record = TypeVar("Record")

_PATHS_PER_STEP = 1 << 14
_PLAIN_TRAITS = vars(Traits())


def arrays_of(stamped: Stamped, base: str, prefix: str) -> dict[str, NDArray[Any]]:
    census, cut = stamped.census, len(base)
    tables = {
        "shapes": census.shapes.table,
        "traits": [
            {name: value for name, value in vars(traits).items() if value != _PLAIN_TRAITS[name]}
            for traits in census.traits.table
        ],
        "others": [other and vars(other) for other in census.others.table],
        "errors": census.errors.table,
    }
    arrays: dict[str, NDArray[Any]] = {
        "paths": to_text([path[cut:] for path in census.paths]),
        "stamps": stamped.stamps,
        "tables": to_text(tables),
    }
    arrays |= {
        name: _smallest(getattr(census, name)) for name in ("offsets", "kinds", "values", "counts", "runs")
    }
    arrays |= {name: _smallest(getattr(census, name).ids) for name in tables}
    return {prefix + name: array for name, array in arrays.items()}


def stamped_of(read: Callable[[str], NDArray[Any]], base: str, prefix: str) -> Stamped:
    def numbers(name: str, *shape: int) -> Any:
        array = read(prefix + name)
        require(
            array.shape == shape and array.dtype.kind in "iu" and np.can_cast(array.dtype, np.int64), name
        )
        return array.astype(np.int32 if np.can_cast(array.dtype, np.int32) else np.int64, copy=False)

    def column(name: str, item_of: Callable[[Any], Any]) -> Column[Any]:
        table = [None if item is None else item_of(item) for item in tables[name]]
        ids = numbers(name, len(paths))
        require(_within(ids, len(table)) and np.bincount(ids, minlength=len(table)).all(), name)
        return Column(table, ids)

    paths = from_text(read(prefix + "paths"))
    require(isinstance(paths, list), "paths")
    for start in range(0, len(paths), _PATHS_PER_STEP):  # In place, so that the names' memory is reused
        step = slice(start, start + _PATHS_PER_STEP)
        paths[step] = [base + name for name in paths[step]]
    require(all(map(operator.le, paths, islice(paths, 1, None))), "paths")
    offsets = numbers("offsets", len(paths) + 1).astype(np.int64)
    require(offsets[0] == 0 and (np.diff(offsets) >= 0).all(), "offsets")
    kinds = read(prefix + "kinds")
    require(kinds.shape == (offsets[-1],) and kinds.dtype == np.uint8 and _within(kinds, len(Kind)), "kinds")
    counts = numbers("counts", len(kinds))
    require(_within(counts, 2**63), "counts")
    tables = from_text(read(prefix + "tables"))
    require(None not in tables["traits"], "traits")
    census = Census(
        paths,
        offsets,
        kinds,
        numbers("values", len(kinds)),
        counts,
        numbers("runs", len(paths)).astype(np.int64),
        column("shapes", lambda shape: tuple(map(operator.index, shape))),
        column("traits", lambda traits: record_of(Traits, traits)),
        column("others", lambda other: record_of(Other, other)),
        column("errors", str),
        Column.filled("cache", len(paths)),
    )
    return Stamped(census, numbers("stamps", len(paths), 3).astype(np.int64, copy=False))


def to_text(data: object) -> NDArray[np.uint8]:
    text = json.dumps(data, separators=(",", ":"), default=lambda raw: {"hex": bytes.hex(raw)})
    return np.frombuffer(text.encode("ascii"), np.uint8)


def from_text(array: NDArray[Any]) -> Any:
    return json.loads(str(array.data, "ascii"))


def record_of(kind: type[Record], stored: dict[str, Any], **given: Any) -> Record:
    """A field that was not stored gets its default, and one that only a later release knows is left out."""
    names = stored.keys() & {field.name for field in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: _frozen(stored[name]) for name in names}, **given)


def require(sound: object, name: str) -> None:
    if not sound:
        raise ValueError(f"its {name!r} makes no sense")


def _frozen(stored: Any) -> Any:
    if isinstance(stored, list):
        return tuple(map(_frozen, stored))
    return bytes.fromhex(stored["hex"]) if isinstance(stored, dict) else stored


def _within(numbers: NDArray[Any], end: int) -> bool:
    return int(numbers.min(initial=0)) >= 0 and (not len(numbers) or int(numbers.max()) < end)


def _smallest(numbers: Integers) -> NDArray[Any]:
    lowest, highest = int(numbers.min(initial=0)), int(numbers.max(initial=0))
    for kind in (np.uint8, np.int16, np.int32):
        if np.iinfo(kind).min <= lowest and highest <= np.iinfo(kind).max:
            return numbers.astype(kind, copy=False)
    return numbers
