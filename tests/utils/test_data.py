"""Data sets, splits and the loader."""

from collections import namedtuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chalkgrad as cg
from chalkgrad.utils.data import (
    DataLoader,
    IterableDataset,
    Subset,
    SubsetRandomSampler,
    TensorDataset,
    random_split,
)

Pair = namedtuple("Pair", "x y")


def numbered(n):
    return TensorDataset(cg.arange(n)[:, None] * cg.ones(2), cg.arange(n))


def labels(loader):
    return [y.tolist() for _, y in loader]


def plain(batch):
    """A batch of either engine, in a form that can be compared."""
    if isinstance(batch, dict):
        return {key: plain(part) for key, part in batch.items()}
    if isinstance(batch, list | tuple):
        return type(batch), [plain(part) for part in batch]
    return (batch.numpy().dtype, batch.tolist()) if hasattr(batch, "numpy") else batch


@given(st.integers(1, 30), st.integers(1, 12), st.booleans(), st.booleans())
def test_an_epoch_has_each_item_once(n, size, shuffle, drop_last):
    loader = DataLoader(numbered(n), size, shuffle, drop_last=drop_last)
    batches = list(loader)
    seen = [label for _, y in batches for label in y.tolist()]
    assert len(batches) == len(loader)
    assert len(set(seen)) == len(seen) == (n - n % size if drop_last else n)
    assert all(x[:, 0].tolist() == y.tolist() for x, y in batches)
    assert shuffle or seen == sorted(seen)


@pytest.mark.parametrize("batch_size", [2, None])
@pytest.mark.parametrize(
    "item",
    [
        lambda T, i: (T.ones(2) * i, i),
        lambda T, i: (np.full(2, i, np.float32), np.int32(i), i / 2, i > 1, f"name {i}"),
        lambda T, i: {"x": T.tensor(i), "more": {"y": [i, -i]}},
        lambda T, i: Pair(np.eye(2) * i, i),
    ],
)
def test_batches_match_pytorch(torch, item, batch_size):
    ours, theirs = (
        plain(list(T.utils.data.DataLoader([item(T, i) for i in range(5)], batch_size)))
        for T in (cg, torch)
    )
    assert ours == theirs


def test_whole_batches_equal_those_made_item_by_item():
    nested = Subset(Subset(numbered(9), cg.tensor([8, 6, 4, 2, -1])), np.array([4, 0, 3]))
    assert plain(list(DataLoader(nested, 2))) == plain(list(DataLoader(list(nested), 2)))
    assert labels(DataLoader(nested, 2)) == [[8, 8], [2]]


def test_a_subclass_s_getitem_is_used():
    class Doubled(TensorDataset):
        def __getitem__(self, i):
            return 0, 2 * int(self.tensors[0][i])

    assert labels(DataLoader(Subset(Doubled(cg.arange(4)), [1, 3]), 2)) == [[2, 6]]


def test_writing_to_a_batch_leaves_the_data_alone():
    data = numbered(3)
    for x, _ in DataLoader(data, 3):
        x += 1
    assert data.tensors[0][0].tolist() == [0, 0]


def test_shuffling_is_new_each_epoch_and_follows_the_seed():
    loader = DataLoader(numbered(20), 20, shuffle=True)
    cg.manual_seed(1)
    first, second = labels(loader), labels(loader)
    cg.manual_seed(1)
    assert labels(loader) == first != second
    own = [
        DataLoader(numbered(20), 20, True, generator=cg.Generator().manual_seed(2)) for _ in "ab"
    ]
    assert labels(own[0]) == labels(own[1])


def test_a_data_set_may_grow_between_epochs():
    items = [(0, 0)]
    loader = DataLoader(items, 5, shuffle=True)
    items.append((0, 1))
    assert sorted(*labels(loader)) == [0, 1]


@pytest.mark.parametrize("as_data", [TensorDataset, lambda x: [(row,) for row in x]])
def test_gradients_flow_back_through_a_batch(as_data):
    x = cg.ones(3, requires_grad=True)
    (batch,) = next(iter(DataLoader(as_data(x), 2)))
    batch.sum().backward()
    assert x.grad.tolist() == [1, 1, 0]


def test_samplers_collate_fn_and_streams():
    class Counting(IterableDataset):
        def __iter__(self):
            return ((0, i) for i in range(5))

    data = numbered(6)
    assert labels(DataLoader(data, 2, sampler=[5, 1, 3])) == [[5, 1], [3]]
    assert labels(DataLoader(data, batch_sampler=[[0], [4, 2]])) == [[0], [4, 2]]
    assert sorted(*labels(DataLoader(data, 3, sampler=SubsetRandomSampler([5, 1, 3])))) == [1, 3, 5]
    assert list(DataLoader(data, 4, collate_fn=len)) == [4, 2]
    assert labels(DataLoader(Counting(), 2, drop_last=True)) == [[0, 1], [2, 3]]
    assert list(DataLoader(Counting(), None)) == [[0, i] for i in range(5)]


@pytest.mark.parametrize("lengths", [[7, 4], [0.5, 0.5], [0.3, 0.3, 0.4], [1.0], [0.7, 0.2, 0.1]])
def test_splits_have_pytorch_s_sizes_and_share_nothing(torch, lengths):
    ours, theirs = (T.utils.data.random_split(range(11), lengths) for T in (cg, torch))
    assert [len(part) for part in ours] == [len(part) for part in theirs]
    assert sorted(item for part in ours for item in part) == list(range(11))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: TensorDataset(cg.ones(3, 2), cg.ones(2)), "number of rows"),
        (lambda: TensorDataset(np.ones(3)), r"tensor\(...\)"),
        (lambda: random_split(range(10), [8, 1]), "sum to 10"),
        (lambda: random_split(range(10), [1.2, -0.2]), "sum to 10"),
        (lambda: DataLoader([1], 0), "batch_size"),
        (lambda: DataLoader([1], shuffle=True, sampler=[0]), "only one"),
        (lambda: list(DataLoader([cg.ones(2), cg.ones(3)], 2)), "Pad"),
        (lambda: list(DataLoader([cg.ones(2), cg.ones(())], 2)), "Pad"),
        (lambda: list(DataLoader([[1], [1, 2]], 2)), "Pad"),
        (lambda: list(DataLoader([None], 2)), "NoneType"),
    ],
)
def test_mistakes_name_their_mend(mistake, message):
    with pytest.raises(cg.ChalkgradError, match=message):
        mistake()
