"""Datasets for the PyTorch tests, in a module that spawned workers can import."""

import random

import numpy as np
import torch
from support import blocks
from torch.utils.data import Dataset, IterableDataset, get_worker_info


class Masks(Dataset):
    """Six pairs of image and mask. Only mask 4 has a label past 2."""

    names = ("road", "car", "sky")

    def __len__(self):
        return 6

    def __getitem__(self, index):
        mask = torch.from_numpy(blocks([0, 1, 2, 255], range(6)[index])).long()
        if index == 4:
            mask[5, 6:9] = 254
        return torch.full((3, 64, 64), 0.5), mask


class Stream(IterableDataset):
    def __iter__(self):
        worker = get_worker_info()
        for index in range(worker.id, 6, worker.num_workers) if worker else range(6):
            yield dict(zip(("image", "mask"), Masks()[index], strict=True))


class Augmented(Dataset):
    def __len__(self):
        return 20

    def __getitem__(self, index):
        return None, np.array([random.randrange(99), np.random.randint(99), int(torch.randint(99, ()))])
