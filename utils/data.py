"""Data sets, and the loader that serves them in batches."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, islice
from typing import Any, Generic, TypeVar

import numpy as np

from ..autograd import (
    DTypeError,
    InputError,
    ShapeError,
    Tensor,
    functions,
    mode,
    rng,
    tensor,
    wrap,
)

__all__ = [
    "DataLoader",
    "Dataset",
    "IterableDataset",
    "Subset",
    "SubsetRandomSampler",
    "TensorDataset",
    "default_collate",
    "random_split",
]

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


class SubsetRandomSampler:
    """A `sampler` for a DataLoader: these indices, in a new order each epoch."""

    def __init__(self, indices: Sequence[int], generator: rng.Generator | None = None) -> None:
        self.indices, self.generator = indices, generator

    def __iter__(self) -> Iterator[int]:
        return (self.indices[i] for i in rng.source(self.generator).permutation(len(self)).tolist())

    def __len__(self) -> int:
        return len(self.indices)


class DataLoader:
    """Each loop over it is one epoch: all of `dataset`, a batch at a time.

    Args:
        batch_size: the items in a batch. None gives them one by one, with no batch dimension.
        shuffle: take the items in a new random order each epoch.
        sampler: the indices to take, in place of all.
        batch_sampler: a list of indices for each batch, in place of all the options above.
        collate_fn: makes a batch of a list of items. The default stacks them.
        drop_last: leave out a last batch that is smaller than the others.

    Items are loaded in this process. The options on workers and pinned memory change nothing.

    >>> pairs = cg.utils.data.TensorDataset(cg.zeros(5, 3), cg.arange(5))
    >>> [y.tolist() for x, y in cg.utils.data.DataLoader(pairs, batch_size=2)]
    [[0, 1], [2, 3], [4]]
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Any = None,
        batch_sampler: Any = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        *,
        generator: rng.Generator | None = None,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
    ) -> None:
        if not (batch_size is None or isinstance(batch_size, int | np.integer) and batch_size > 0):
            raise InputError(f"batch_size must be a whole number above 0, not {batch_size!r}.")
        orders = bool(shuffle) + (sampler is not None) + (batch_sampler is not None)
        if orders + isinstance(dataset, IterableDataset) > 1:
            raise InputError(
                "shuffle, sampler, batch_sampler and an IterableDataset each set the order of the "
                "items. Use only one of them."
            )
        if batch_sampler is not None and (batch_size != 1 or drop_last):
            raise InputError("batch_sampler makes the batches: leave out batch_size and drop_last.")
        self.dataset, self.batch_size, self.drop_last = dataset, batch_size, drop_last
        self.num_workers, self.pin_memory, self.generator = num_workers, pin_memory, generator
        self.collate_fn = collate_fn or (default_collate if batch_size else _as_tensors)
        self._shuffle, self._sampler, self.batch_sampler = shuffle, sampler, batch_sampler

    @property
    def sampler(self) -> Any:
        """The indices of an epoch."""
        if self._sampler is not None:
            return self._sampler
        everything = range(len(self.dataset))  # counted now, since a data set may grow
        return SubsetRandomSampler(everything, self.generator) if self._shuffle else everything

    def __len__(self) -> int:
        if self.batch_sampler is not None:
            return len(self.batch_sampler)
        full, rest = divmod(len(self.sampler), self.batch_size or 1)
        return full + bool(rest and not self.drop_last)

    def __iter__(self) -> Iterator[Any]:
        if isinstance(self.dataset, IterableDataset):
            return map(self.collate_fn, self._in_batches(self.dataset))
        if self.batch_sampler is not None:
            return map(self._fetch, self.batch_sampler)
        if self.batch_size is None:
            return (self.collate_fn(self.dataset[i]) for i in self.sampler)
        return map(self._fetch, self._in_batches(self.sampler))

    def _in_batches(self, items: Iterable[Any]) -> Iterator[Any]:
        supply = iter(items)
        if self.batch_size is None:
            yield from supply
        while batch := list(islice(supply, self.batch_size)):
            if len(batch) == self.batch_size or not self.drop_last:
                yield batch

    def _fetch(self, indices: Sequence[int]) -> Any:
        dataset = self.dataset
        while type(dataset) is Subset:
            dataset, indices = dataset.dataset, [dataset.indices[i] for i in indices]
        if type(dataset) is TensorDataset and self.collate_fn is default_collate:
            rows = np.array(indices, np.int64)  # all in one go
            return [wrap(x.array[rows]) if _is_plain(x) else x[rows] for x in dataset.tensors]
        return self.collate_fn([dataset[i] for i in indices])


def default_collate(batch: Sequence[Any]) -> Any:
    """A list of items as one batch. In tuples and dicts, each part is stacked by itself."""
    first = batch[0]
    if isinstance(first, Tensor | np.ndarray):
        return _stacked(batch)
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, int | float | np.generic):
        return tensor(np.array(batch))  # so Python floats become float64, as in PyTorch
    if isinstance(first, Mapping):
        return {key: default_collate([item[key] for item in batch]) for key in first}
    if isinstance(first, Sequence):
        if len(set(map(len, batch))) > 1:
            raise ShapeError("the items of a batch differ in length. Pad them in a collate_fn.")
        return _like(first, [default_collate(parts) for parts in zip(*batch)])
    raise DTypeError(
        f"cannot make a batch of {type(first).__name__} items. Have the data set return tensors, "
        "arrays or numbers, or pass a collate_fn."
    )


def _stacked(items: Sequence[Any]) -> Tensor:
    """Tensors or arrays of one shape, as one tensor."""
    are_tensors = isinstance(items[0], Tensor)
    arrays = [x.array for x in items] if are_tensors else items
    shapes = list(dict.fromkeys([array.shape for array in arrays]))
    if len(shapes) > 1:
        raise ShapeError(
            f"cannot put items of shapes {shapes[0]} and {shapes[1]} in one batch. Pad or crop "
            "them to one size, in the data set or in a collate_fn."
        )
    if not are_tensors:
        return tensor(np.array(arrays))
    # `_is_plain` for each item would slow a whole epoch. Reading the arrays has refreshed them.
    has_history = mode.trace or any(x._node.requires_grad for x in items if x._node)
    if len({array.dtype for array in arrays}) == 1 and not has_history:
        return wrap(np.array(arrays))  # the usual case, and quicker
    return functions.stack(list(items))


def _is_plain(x: Tensor) -> bool:
    """Whether no graph has to know where this tensor's numbers go."""
    return not (x.requires_grad or mode.trace)


def _as_tensors(item: Any) -> Any:
    """One item, with a tensor in place of each NumPy array."""
    if isinstance(item, Mapping):
        return {key: _as_tensors(part) for key, part in item.items()}
    if isinstance(item, tuple | list):
        return _like(item, [_as_tensors(part) for part in item])
    return tensor(item) if isinstance(item, np.ndarray | np.number) else item


def _like(item: Any, parts: list[Any]) -> Any:
    """A named tuple stays one. Other sequences become lists, as in PyTorch."""
    return item._make(parts) if hasattr(item, "_make") else parts
