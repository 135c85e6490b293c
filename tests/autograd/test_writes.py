"""Views and in-place writes: an array that a graph has seen is never written again."""

import importlib
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chalkgrad as cg

# Each step takes (the live values, one of them, another, a number) and works on NumPy arrays and
# on Tensors alike. NumPy's own views and writes are the oracle.
VIEWS = [
    lambda a, k: a.T,
    lambda a, k: a[k % len(a) :],
    lambda a, k: a[::2],
    lambda a, k: a[..., : 1 + k % a.shape[-1]],
    lambda a, k: a[k % len(a)] if a.ndim > 1 else a[None],
    lambda a, k: a.reshape(-1),
    lambda a, k: a.reshape(-1, 1),
]


def fresh(value):
    """An op's result, which the engine treats as being in C order."""
    return np.array(value, order="C") if isinstance(value, np.ndarray) else value


def step(kind, live, a, b, k):
    number = np.sin(b.reshape(-1)[k % np.size(b)] * 1.0)
    if kind < len(VIEWS):
        live.append(VIEWS[kind](a, k))
    elif kind == 7:
        live.append(fresh(np.tanh(a) * a))  # its rules read `a`, which a later step may write
    elif kind == 8:
        a += number
    elif kind == 9:
        a *= np.cos(a)
    elif kind == 10:
        a[k % len(a)] = number
    elif kind == 11:
        a[[0, k % len(a), 0]] = np.sin(a[[-1, 0, k % len(a)]])  # position 0 is written twice
    elif kind == 12:
        a[1:] = a[:-1] * number
    elif kind == 13:
        a[k % len(a)] *= number
    elif kind == 14:
        a[np.arange(len(a)) % 2 == 0] = 0.25
    else:
        a[...] = np.flip(a, 0) + number


def run(program, x, blank):
    live = [x * 1.0, blank]
    for kind, i, j, k in program:
        step(kind, live, live[-1 - i % len(live)], live[j % len(live)], k)
    weights = np.random.default_rng(0)
    return sum((np.sin(a) * weights.normal(size=a.shape)).sum() for a in live), live


programs = st.lists(st.tuples(st.integers(0, 15), *[st.integers(0, 5)] * 3), max_size=12)


@pytest.mark.parametrize("small", [1024, 0])
@settings(max_examples=150)
@given(program=programs)
def test_programs_of_views_and_writes_match_numpy_and_finite_differences(small, program):
    point, direction = np.random.default_rng(1).normal(size=(2, 3, 4))
    with pytest.MonkeyPatch.context() as patch:  # with 0, every array takes the large arrays' way
        for module in ("support.memory", "inplace.writes"):
            patch.setattr(importlib.import_module(f"chalkgrad.autograd.{module}"), "SMALL", small)
        x = cg.tensor(point, requires_grad=True)
        loss, live = run(program, x, cg.zeros(2, 3, dtype=cg.float64))
        (recorded,) = cg.autograd.grad(loss, x, create_graph=True)
        loss.backward()
    for got, expected in zip(live, run(program, point, np.zeros((2, 3)))[1], strict=True):
        np.testing.assert_allclose(got.numpy(force=True), expected, atol=1e-12, strict=True)
    above, below = (run(program, point + h * direction, np.zeros((2, 3)))[0] for h in (1e-6, -1e-6))
    assert (x.grad.numpy() * direction).sum() == pytest.approx((above - below) / 2e-6, abs=1e-6)
    np.testing.assert_allclose(recorded.numpy(force=True), x.grad.numpy(), atol=1e-12)


@pytest.mark.parametrize("size", [3, 3000])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda x, source, index: x.data.add_(5),
        lambda x, source, index: x.detach().zero_(),
        lambda x, source, index: x.detach()[1:].fill_(7),
        lambda x, source, index: x.detach().numpy().fill(9),
        lambda x, source, index: source.fill(9),
        lambda x, source, index: index.fill(0),
        lambda x, source, index: setattr(x, "data", cg.zeros_like(x)),
    ],
)
def test_no_later_write_changes_a_gradient(size, spoil):
    source, index = np.arange(1.0, size + 1), np.arange(size)
    x = cg.from_numpy(source).requires_grad_()
    x.data[0] = 1  # now the engine may write this array in place
    loss = (x * x)[index].sum()
    spoil(x, source, index)
    loss.backward()
    np.testing.assert_array_equal(x.grad.numpy(), 2 * np.arange(1.0, size + 1))


def test_a_write_does_not_reach_the_result_of_an_op_that_returned_its_input():
    x = cg.zeros(2, 2)
    x[0, 0] = 1
    flipped, swapped = x.flip(0), cg.einsum("ij->ji", x)
    x[0, 0] = 5
    assert flipped.sum() == swapped.sum() == 1


def test_detached_data_and_old_views_follow_an_update():
    w = cg.ones(2, 2, requires_grad=True)
    row, data = w[0], w.detach()
    with cg.no_grad():
        w -= 0.5
    assert row.tolist() == [0.5, 0.5] and data.sum() == 2
    row.sum().backward()
    assert w.is_leaf and w.grad.tolist() == [[1, 1], [0, 0]]


def test_view_always_aliases_and_reshape_only_where_pytorchs_does():
    x = cg.zeros(2, 3)
    x.T.reshape(-1)[1] = 1
    assert x.sum() == 0
    x.T.view(-1)[1] = 1
    x.reshape(-1)[1] = 2
    assert x.tolist() == [[0, 2, 0], [1, 0, 0]]


def test_an_expanded_tensor_cannot_be_written_whole():
    x = cg.zeros(3)
    with pytest.raises(cg.ShapeError, match="clone"):
        x.expand(2, 3).add_(cg.rand(2, 3))
    x.expand(2, 3)[0] = 1
    assert x.tolist() == [1, 1, 1]


def test_in_place_reshaping():
    x = cg.arange(6.0).view(2, 3)
    assert x.t_() is x and x.unsqueeze_(0).shape == (1, 3, 2)
    assert x[0, 2].tolist() == [2, 5]


def test_a_failed_write_changes_nothing():
    y = cg.ones(2, 3, requires_grad=True) * 1
    node = y.grad_fn
    with pytest.raises(cg.ShapeError, match=r"\(4,\)"):
        y[0] = cg.ones(4)
    assert y.grad_fn is node and y.sum() == 6


def allocations_while_filling(steps, monkeypatch):
    """The peak memory, and how many entries were copied into new arrays."""
    copied, array = [], np.array
    w = cg.full((200,), 0.9, requires_grad=True)
    with monkeypatch.context() as patch:
        patch.setattr(
            np, "array", lambda x, *a, **k: copied.append(np.size(x)) or array(x, *a, **k)
        )
        tracemalloc.start()
        x = cg.ones(steps, 200)
        for i in range(1, steps):
            x[i] = x[i - 1] * w
        x.sum().backward()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    expected = sum(i * 0.9 ** (i - 1) for i in range(1, steps))
    assert w.grad[0].item() == pytest.approx(expected, rel=1e-4)
    return np.array([peak, sum(copied)])


def test_filling_a_tensor_in_a_loop_is_linear(monkeypatch):
    growth = allocations_while_filling(400, monkeypatch) / allocations_while_filling(
        100, monkeypatch
    )
    assert (growth < 5).all()
