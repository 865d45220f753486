"""Which decoder answered each file. This describes a run, not the data, so it is never saved."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from labelscan.model.column import Column

DecoderName: TypeAlias = Literal["gpu", "native", "general", "cache"]


@dataclass(frozen=True, eq=False)
class DecoderCounts(Mapping[str, int]):
    """How many files each decoder answered, as attributes or by key. They add up to the report's files."""

    gpu: int = 0
    native: int = 0  # The batch decoders on the CPU
    general: int = 0  # Each format's own reader, which also gives the errors of unreadable files
    cache: int = 0  # Not read in this run, but taken from a cache or a saved shard

    @staticmethod
    def of(decoders: Column[DecoderName]) -> "DecoderCounts":
        files = np.bincount(decoders.ids, minlength=len(decoders.table)).tolist()
        return DecoderCounts(**dict(zip(decoders.table, files, strict=True)))

    def __getitem__(self, name: str) -> int:
        return int(vars(self)[name])

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))
