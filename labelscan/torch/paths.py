"""The file that a sample came from, where its dataset tells."""

import os
from bisect import bisect_right
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from torch.utils.data import ConcatDataset, Subset

# The labels' own files come first. These are the names of torchvision, MONAI and most tutorials.
_LISTS = "masks mask_paths mask_files label_paths targets labels samples images image_paths paths files"
_KEYS = "mask_path label_path seg_map_path path file_name filename img_path image_path"


def path_note(dataset: Any, index: Any, sample: Any = None) -> str:
    """The path in brackets, to follow a sample's name, or nothing."""
    if isinstance(dataset, Subset):
        return path_note(dataset.dataset, dataset.indices[index], sample)
    if isinstance(dataset, ConcatDataset) and index >= 0:
        part = bisect_right(dataset.cumulative_sizes, index)
        return path_note(dataset.datasets[part], index - [0, *dataset.cumulative_sizes][part], sample)
    found = [sample.get(key) for key in _KEYS.split()] if isinstance(sample, Mapping) else []
    for name in _LISTS.split():
        with suppress(AttributeError, TypeError, IndexError):
            # A list of another length is indexed in another way.
            if isinstance(listed := getattr(dataset, name), list | tuple) and len(listed) == len(dataset):
                found.append(entry[0] if isinstance(entry := listed[index], list | tuple) else entry)
    paths = (str(one) for one in found if isinstance(one, str | os.PathLike) and os.path.splitext(one)[1])
    return next((f" ({path})" for path in paths), "")
