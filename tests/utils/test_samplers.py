"""Samplers, and data sets that are joined."""

from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chalkgrad as cg
from chalkgrad.utils import data


@given(st.integers(1, 9), st.integers(1, 30))
def test_without_replacement_every_item_comes_before_any_comes_again(size, count):
    drawn = list(data.RandomSampler(range(size), num_samples=count))
    rounds = [drawn[i : i + size] for i in range(0, count, size)]
    assert len(drawn) == count and all(len(set(part)) == len(part) for part in rounds)


def test_an_endless_sampler_starts_at_once():
    sampler = data.RandomSampler(range(3), replacement=True, num_samples=10**10)
    loader = data.DataLoader(cg.arange(3), 100, sampler=sampler, worker_init_fn=print)
    assert len(loader) == 10**8 and set(next(islice(loader, 1)).tolist()) == {0, 1, 2}


def test_weights():
    cg.manual_seed(0)
    drawn = list(data.WeightedRandomSampler([1, 0, 3], 2000))
    assert drawn.count(1) == 0 and drawn.count(2) == pytest.approx(1500, abs=80)


@pytest.mark.parametrize("drop_last", [False, True])
def test_batches_of_joined_sets(torch, drop_last):
    def batches(data):
        joined = data.ConcatDataset([[5, 6], [], [7, 8, 9]])
        sampler = data.BatchSampler(data.SequentialSampler(joined), 2, drop_last)
        return (
            len(sampler),
            joined[-4],
            [x.tolist() for x in data.DataLoader(joined, batch_sampler=sampler)],
        )

    assert batches(data) == batches(torch.utils.data)
