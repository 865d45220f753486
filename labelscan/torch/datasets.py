"""Datasets that check each sample as they yield it."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.data import Dataset, IterableDataset, get_worker_info

from labelscan.api.arguments import PathLike
from labelscan.arrays.ranges import check_range, spec_with_classes
from labelscan.common import LabelError, printable
from labelscan.model import Spec
from labelscan.torch.paths import path_note
from labelscan.torch.targets import Target, labels_of, pick_target


def checked(
    dataset: Any,
    classes: int | None = None,
    *,
    preset: str | None = None,
    ignore: int | Iterable[int] | None = None,
    target: Target = None,
    save: PathLike | None = None,
) -> Dataset[Any]:
    """The same dataset, except that a sample with a label out of range raises LabelError with its index.

    `target` is the index or key of the labels in a sample, or a function that picks them. With `save`, the
    bad sample is first written into that folder, for `torch.load`.
    """
    checker = _Checker(
        spec_with_classes(classes, ignore, preset), target, None if save is None else os.fspath(save)
    )
    if is_map_style(dataset):
        return _CheckedMap(dataset, checker)
    return (_CheckedSizedStream if isinstance(dataset, Sized) else _CheckedStream)(dataset, checker)


def is_map_style(dataset: Any) -> bool:
    return hasattr(dataset, "__getitem__") and not isinstance(dataset, IterableDataset)


@dataclass(frozen=True)
class _Checker:
    spec: Spec
    target: Target
    folder: str | None

    def passed(self, sample: Any, name: str, dataset: Any = None, index: Any = None) -> Any:
        try:
            check_range(labels_of(pick_target(sample, self.target)), self.spec)
        except LabelError as error:
            saved = "" if self.folder is None else f"\n{_save(sample, self.folder)}"
            raise LabelError(
                f"{name}{printable(path_note(dataset, index, sample))}: {error}{saved}"
            ) from None
        return sample


def _save(sample: Any, folder: str) -> str:
    """Says where the sample went. A failure to save must not hide the bad label."""
    try:
        os.makedirs(folder, exist_ok=True)
        handle, path = tempfile.mkstemp(".pt", "sample-", folder)
        with open(handle, "wb") as file:
            torch.save(sample, file)
    except Exception as error:
        return f"The sample could not be saved: {error}"
    return f"The sample is saved as {printable(path)}"


class _Checked:
    """Attributes are the dataset's, also when set, as a worker_init_fn does to shard a stream."""

    def __init__(self, dataset: Any, checker: _Checker) -> None:
        vars(self).update(_dataset=dataset, _checker=checker)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._dataset, name, value)

    def __getattr__(self, name: str) -> Any:
        # Special methods would bypass the check, and unpickling asks before `_dataset` is set.
        if name.startswith("__") or name == "_dataset":
            raise AttributeError(name)
        return getattr(self._dataset, name)


class _CheckedMap(_Checked, Dataset[Any]):
    def __len__(self) -> int:
        return len(self._dataset)

    def __getitem__(self, index: Any) -> Any:
        return self._checker.passed(self._dataset[index], f"sample {index}", self._dataset, index)

    def __getitems__(self, indices: list[Any]) -> list[Any]:
        fetch = getattr(self._dataset, "__getitems__", None)
        if not fetch:
            return [self[index] for index in indices]
        samples = fetch(indices)
        if not isinstance(samples, list) or len(samples) != len(indices):  # It has collated them itself.
            return self._checker.passed(samples, f"samples {indices}")  # type: ignore[no-any-return]
        return [
            self._checker.passed(one, f"sample {index}", self._dataset, index)
            for index, one in zip(indices, samples, strict=True)
        ]


class _CheckedStream(_Checked, IterableDataset[Any]):
    def __iter__(self) -> Iterator[Any]:
        worker = get_worker_info()
        owner = f" of worker {worker.id}" if worker else ""
        for index, sample in enumerate(self._dataset):
            yield self._checker.passed(sample, f"sample {index}{owner}")


class _CheckedSizedStream(_CheckedStream):
    def __len__(self) -> int:
        return len(self._dataset)
