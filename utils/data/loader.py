"""The loader, which serves a data set in batches."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...autograd import (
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
from .samplers import BatchSampler, RandomSampler, SequentialSampler, check_count
from .sets import IterableDataset, Subset, TensorDataset


class DataLoader:
    """Each loop over it is one epoch: all of `dataset`, a batch at a time.

    Args:
        batch_size: the items in a batch. None gives them one by one, with no batch dimension.
        shuffle: take the items in a new random order each epoch.
        sampler: the indices to take, in place of all.
        batch_sampler: a list of indices for each batch, in place of all the options above.
        collate_fn: makes a batch of a list of items. The default stacks them.
        drop_last: leave out a last batch that is smaller than the others.

    Items are loaded in this process. The options on workers and pinned memory change nothing,
    and `worker_init_fn` is never called.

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
        timeout: float = 0,
        worker_init_fn: Callable[[int], Any] | None = None,
        *,
        generator: rng.Generator | None = None,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
    ) -> None:
        if batch_size is not None:
            check_count("batch_size", batch_size)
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
        if sampler is None:
            sampler = (
                RandomSampler(dataset, generator=generator)
                if shuffle
                else SequentialSampler(dataset)
            )
        self.sampler, self.batch_sampler = sampler, batch_sampler

    def __len__(self) -> int:
        return len(self._in_batches(self.sampler))

    def __iter__(self) -> Iterator[Any]:
        if isinstance(self.dataset, IterableDataset):
            return map(self.collate_fn, self._in_batches(self.dataset))
        if self.batch_size is None:
            return (self.collate_fn(self.dataset[i]) for i in self.sampler)
        return map(self._fetch, self._in_batches(self.sampler))

    def _in_batches(self, items: Iterable[Any]) -> Any:
        if self.batch_sampler is not None:
            return self.batch_sampler
        return BatchSampler(items, self.batch_size, self.drop_last) if self.batch_size else items

    def _fetch(self, indices: Sequence[int]) -> Any:
        dataset = self.dataset
        while type(dataset) is Subset:
            dataset, indices = dataset.dataset, [dataset.indices[i] for i in indices]
        if type(dataset) is TensorDataset and self.collate_fn is default_collate:
            rows = np.array(indices, np.int64)  # all in one go
            return [wrap(x.array[rows]) if _is_plain(x) else x[rows] for x in dataset.tensors]
        return self.collate_fn([dataset[i] for i in indices])


def get_worker_info() -> None:
    """None, which says that items are loaded in the main process."""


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
