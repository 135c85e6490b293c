"""Data sets, and the loader that serves them in batches."""

from ...import_paths import stands_for_pytorch
from .loader import DataLoader, default_collate, get_worker_info
from .samplers import (
    BatchSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)
from .sets import ConcatDataset, Dataset, IterableDataset, Subset, TensorDataset, random_split

# fmt: off
__all__ = [
    "BatchSampler", "ConcatDataset", "DataLoader", "Dataset", "IterableDataset", "RandomSampler",
    "Sampler", "SequentialSampler", "Subset", "SubsetRandomSampler", "TensorDataset",
    "WeightedRandomSampler", "default_collate", "get_worker_info", "random_split",
]
# fmt: on

stands_for_pytorch(__name__)
