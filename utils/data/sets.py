"""Data sets: examples that can be looked up by number, and ways to split and join them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, Generic, TypeVar

from ...autograd import DTypeError, InputError, ShapeError, Tensor, rng

Item = TypeVar("Item", covariant=True)


class Dataset(Generic[Item]):
    """Examples that can be looked up by number. A subclass defines `__getitem__` and `__len__`."""

    def __getitem__(self, index: Any) -> Item:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__(self, index).")


class IterableDataset(Dataset[Item]):
    """Examples that come as a stream. A subclass defines `__iter__`."""

    def __iter__(self) -> Iterator[Item]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__(self).")


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Item i is row i of each of the tensors."""

    def __init__(self, *tensors: Tensor) -> None:
        if not tensors or not all(isinstance(x, Tensor) and x.ndim for x in tensors):
            raise DTypeError(
                "TensorDataset takes tensors with a row for each example, as in "
                "TensorDataset(x, y). Convert arrays and lists with tensor(...) first."
            )
        if len({len(x) for x in tensors}) > 1:
            raise ShapeError(
                f"these tensors differ in their number of rows: {[x.shape for x in tensors]}. "
                "The first dimension of each must count the examples."
            )
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple(x[index] for x in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])


class Subset(Dataset[Item]):
    """The items of `dataset` at `indices`."""

    def __init__(self, dataset: Dataset[Item], indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, index: Any) -> Item:
        if isinstance(index, list):
            return self.dataset[[self.indices[i] for i in index]]
        return self.dataset[self.indices[index]]

    def __len__(self) -> int:
        return len(self.indices)


class ConcatDataset(Dataset[Item]):
    """The items of several data sets, one set after the other."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)

    def __getitem__(self, index: int) -> Item:
        place = range(len(self))[index]
        for dataset in self.datasets[:-1]:
            if place < len(dataset):
                return dataset[place]
            place -= len(dataset)
        return self.datasets[-1][place]

    def __len__(self) -> int:
        return sum(map(len, self.datasets))


def random_split(
    dataset: Any, lengths: Sequence[float], generator: rng.Generator | None = None
) -> list[Subset[Any]]:
    """Deal the items at random into subsets. `lengths` are counts, or fractions that sum to 1.

    >>> parts = cg.utils.data.random_split(range(10), [0.8, 0.2])
    >>> [len(part) for part in parts]
    [8, 2]
    """
    total, counts = len(dataset), [int(length) for length in lengths]
    if math.isclose(sum(lengths), 1):
        counts = [math.floor(total * fraction) for fraction in lengths]
        for i in range(total - sum(counts)):  # what rounding down left over
            counts[i % len(counts)] += 1
    if sum(counts) != total or min(counts) < 0:
        raise InputError(
            f"cannot split {total} items into {list(lengths)}. Give counts that sum to {total}, "
            "or fractions that sum to 1."
        )
    order = rng.source(generator).permutation(total).tolist()
    return [Subset(dataset, order[end - n : end]) for n, end in zip(counts, accumulate(counts))]
