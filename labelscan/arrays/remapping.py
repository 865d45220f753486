"""Replaces listed values, all at once."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelscan import _cpu
from labelscan.arrays.encoding import Bits, Encoding, encoding_of
from labelscan.common import UsageError
from labelscan.model import Number


class Remapper:
    """One mapping, for any number of arrays and threads."""

    def __init__(self, mapping: Mapping[Any, Any]) -> None:
        if not isinstance(mapping, Mapping):
            raise UsageError(f"the mapping must be a dict such as {{255: 1}}, not {type(mapping).__name__}")
        self._pairs = [(_number(source), _number(target)) for source, target in mapping.items()]
        self._tables: dict[Encoding, tuple[Bits, Bits]] = {}

    def apply(self, labels: NDArray[Any], encoding: Encoding | None = None) -> NDArray[Any]:
        """A new array with the same shape, dtype, byte order, and C or Fortran order."""
        encoding = encoding or encoding_of(labels.dtype)
        if labels.flags.fnc:
            return self.apply(labels.T, encoding).T
        native = np.asarray(labels, labels.dtype.newbyteorder("="), order="C")
        return _cpu.remap(native, encoding.code, *self.table(encoding)).astype(labels.dtype, copy=False)

    def table(self, encoding: Encoding) -> tuple[Bits, Bits]:
        """The bits of the sources, ascending, and of their targets."""
        if encoding not in self._tables:
            pairs = np.array(sorted(self._encoded(encoding).items()), np.uint64).reshape(-1, 2)
            self._tables[encoding] = pairs[:, 0].copy(), pairs[:, 1].copy()
        return self._tables[encoding]

    def _encoded(self, encoding: Encoding) -> dict[int, int]:
        encoded: dict[int, int] = {}
        for source, target in self._pairs:
            source_bits, target_bits = encoding.encode(source), encoding.encode(target)
            if source_bits is None:
                continue
            if target_bits is None:
                raise UsageError(
                    f"cannot map {source} to {target}, because {encoding.name} cannot hold {target}. "
                    "Convert the labels to a wider type first."
                )
            if encoded.setdefault(source_bits, target_bits) != target_bits:
                raise UsageError(f"the mapping gives {source} two different targets")
        return encoded


def _number(given: Any) -> Number:
    number = given.item() if hasattr(given, "item") else given
    try:
        return number if isinstance(number, float) else operator.index(number)
    except TypeError:
        raise UsageError(f"a mapping takes numbers to numbers, but this one holds {given!r}") from None
