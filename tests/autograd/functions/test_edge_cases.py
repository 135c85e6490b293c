"""Corners of the functions where NumPy's habits and PyTorch's part."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chalkgrad as cg

pytestmark = pytest.mark.filterwarnings("ignore")


def grid(T):
    return T.arange(24.0).view(2, 3, 4)


def short_scatter_add(T, dim, index):
    source = T.ones(np.shape(index), requires_grad=True)
    out = T.zeros(3, 4).scatter_add(dim, T.tensor(index), source)
    (out * T.arange(12.0).reshape(3, 4)).sum().backward()
    return out.detach(), source.grad


def dim_zero_of_a_scalar(T):
    x, i = T.tensor(2.0), T.tensor(0)
    picked = x.gather(0, i), x.index_select(0, i[None]), x.scatter(0, i, x)
    added = x.scatter_add(0, i, x), x.index_add(0, i, x)
    return *picked, *added, *x.median(0), *x.topk(1), *x.nonzero(as_tuple=True)


def write_to_rows_and_columns(T):
    x = grid(T)
    x[[[0, 1], [2, 0]]] = -1
    return x


def write_through_unfold(T):
    x = T.arange(6.0)
    windows = x.unfold(0, 2, 3)
    windows[1] = -1
    x[0] = 9
    return x, windows


def rsqrt_at_the_edges(T):
    x = T.tensor([-np.inf, -1, 0, 4, np.inf], requires_grad=True)
    x.rsqrt().sum().backward()
    return x.detach().rsqrt(), x.grad


def truncated(T, a, b):
    return T.div(T.tensor(a), T.tensor(b), rounding_mode="trunc")


CASES = {
    "scatter_add, one row": lambda T: short_scatter_add(T, 1, [[0, 1]]),
    "scatter_add, two rows of three": lambda T: short_scatter_add(T, 1, [[0, 0], [3, 1]]),
    "scatter_add, one column": lambda T: short_scatter_add(T, 0, [[2], [2]]),
    "trunc of floats": lambda T: truncated(T, [1.0, -1.0, 1.0], [0.1, 0.1, np.inf]),
    "trunc of integers": lambda T: truncated(T, [7, -7, -6, 2**62 + 1, -(2**63)], [-2, 2, 3, 1, 3]),
    "rsqrt": rsqrt_at_the_edges,
    "two floats": lambda T: (T.add(1.5, 2.0), T.div(1.0, 3.0), T.mul(2, 0.1), T.sub(1, 0.5)),
    "two integers": lambda T: (T.add(1, 2), T.div(1, 2), T.div(-7, 2, rounding_mode="trunc")),
    "dim 0 of a scalar": dim_zero_of_a_scalar,
    "a list of tensors": lambda T: grid(T)[[T.arange(2), T.tensor([1, 2])]],
    "a list of lists": lambda T: grid(T)[[[0, 1], [2, 0]]],
    "a list of arrays": lambda T: grid(T)[[np.arange(2), np.arange(2)]],
    "a list of 0-d tensors": lambda T: grid(T)[[T.tensor(1), T.tensor(0)]],
    "a list with a slice": lambda T: grid(T)[[slice(None), 1]],
    "a list of 32 lists": lambda T: grid(T)[[[0, 1]] * 32],
    "a list of NumPy's integers": lambda T: grid(T)[list(np.arange(2))],
    "a list of lists inside a tuple": lambda T: grid(T)[:, [[0, 1], [2, 0]]],
    "a write to a list of lists": write_to_rows_and_columns,
    "a narrow dtype": lambda T: [
        getattr(T.arange(4), name)(0, dtype=T.int32)
        for name in ("sum", "prod", "cumsum", "cumprod")
    ],
    "unfold is a view": write_through_unfold,
    "unique NaNs": lambda T: T.tensor([np.nan, 1, np.nan]).unique(),
}


@pytest.mark.parametrize("name", CASES)
def test_the_answer_is_pytorchs(torch, name):
    ours, theirs = (CASES[name](T) for T in (cg, torch))
    if isinstance(theirs, torch.Tensor):
        ours, theirs = [ours], [theirs]
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a.numpy(), b.numpy(), rtol=1e-6, strict=True)


@given(st.integers(-(2**62), 2**62), st.integers(-(2**62), 2**62).filter(bool))
def test_truncating_integers_is_exact(a, b):
    assert truncated(cg, a, b).item() == abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


MISTAKES = {
    "lower bound first": lambda T: T.zeros(3).uniform_(3, -1),
    "cannot be negative": lambda T: T.zeros(3).normal_(0, -1),
    "1 sample or more": lambda T: T.multinomial(T.ones(2), -1),
    "low < high": lambda T: T.randint(3, 3, (2,)),
    "0 or more": lambda T: T.randperm(-1),
    "one dim for each shift": lambda T: T.ones(3, 3).roll((2, 1), 0),
    "must have shape": lambda T: T.zeros(3, 2).index_add(0, T.tensor([0, 1]), T.ones(2)),
    "must be a vector": lambda T: T.zeros(3).index_select(0, T.tensor([[0, 1]])),
    "holds float32": lambda T: T.arange(2).scatter(0, T.tensor([0]), T.tensor([0.5])),
}


@pytest.mark.parametrize("words", MISTAKES)
def test_what_pytorch_refuses_is_refused(torch, words):
    with pytest.raises((RuntimeError, IndexError)):
        MISTAKES[words](torch)
    with pytest.raises(cg.ChalkgradError, match=words):
        MISTAKES[words](cg)


@pytest.mark.parametrize("rows", [cg.arange(32), cg.arange(50) < 32])
def test_an_index_mismatch_names_both_lengths(rows):
    with pytest.raises(IndexError, match=r"\(32,\) and \(50,\)") as caught:
        cg.ones(50, 27)[rows, cg.zeros(50, dtype=cg.int64)]
    assert "27" not in str(caught.value)


@pytest.mark.parametrize("divide", [cg.floor_divide, cg.remainder])
@pytest.mark.parametrize("zero", [0, cg.tensor([1, 0])])
def test_an_integer_is_not_divided_by_zero(divide, zero):
    with pytest.raises(cg.InputError, match="by zero"):
        divide(cg.tensor([4, 5]), zero)


@given(st.lists(st.integers(0, 200), min_size=60, max_size=70), st.integers(0, 9), st.booleans())
def test_topk_takes_the_first_of_tied_entries(values, k, largest):
    order = sorted(range(len(values)), key=values.__getitem__, reverse=largest)
    assert cg.tensor(values).topk(k, largest=largest).indices.tolist() == order[:k]


def test_next_functions_lists_the_tensor_before_a_number(torch):
    def edges(T):
        b = T.ones(2, requires_grad=True).sin()
        return [[f is None for f, _ in y.grad_fn.next_functions] for y in (2 * b, 2 + b)]

    assert edges(cg) == edges(torch)


class Polite:
    """Another library's array, which answers NumPy's calls itself."""

    def __array_ufunc__(self, ufunc, method, *args, **kwargs):
        return ufunc.__name__

    def __array_function__(self, function, types, args, kwargs):
        return function.__name__


class PoliteArray(Polite, np.ndarray):
    pass


@pytest.mark.parametrize(
    "other", [Polite(), np.ones(2).view(PoliteArray)], ids=["object", "subclass"]
)
def test_another_librarys_array_is_asked(other):
    x = cg.ones(2, requires_grad=True)
    assert np.multiply(x, other) == np.multiply(other, x) == "multiply"
    assert np.concatenate([x, other]) == "concatenate"
