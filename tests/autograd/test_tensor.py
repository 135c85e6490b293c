"""A Tensor as a Python object: dtypes, printing, copies, constructors and NumPy's functions."""

import copy
import math
import operator
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chalkgrad as cg

DTYPES = ["bool", "uint8", "int32", "int64", "float32", "float64"]
operands = st.one_of(
    st.sampled_from([True, 2, 2.5]),
    st.builds(np.ones, st.sampled_from([(), (2,)]), st.sampled_from(DTYPES)),
)
operators = st.sampled_from([operator.add, operator.mul, operator.truediv, operator.lt])


@settings(max_examples=300)
@given(a=operands, b=operands, combine=operators)
def test_promotion_is_pytorchs(torch, a, b, combine):
    def result(T):
        pair = [T.tensor(x) if isinstance(x, np.ndarray) else x for x in (a, b)]
        return np.asarray(combine(*pair))

    np.testing.assert_array_equal(result(cg), result(torch), strict=True)


CALLS = [
    lambda T: T.tensor([1, 2.5]),
    lambda T: T.tensor([[True], [False]]),
    lambda T: T.tensor([]),
    lambda T: T.tensor([np.float64(1), np.float64(2)]),
    lambda T: T.tensor([T.tensor(1.0), T.tensor(2.0)]),
    lambda T: T.tensor(range(3)),
    lambda T: T.Tensor([1, 2]),
    lambda T: T.LongTensor([1, 2]),
    lambda T: T.arange(3).type(T.FloatTensor),
    lambda T: T.arange(2, 9, 3),
    lambda T: T.arange(0, 1, 0.25),
    lambda T: T.linspace(-1, 1, 5),
    lambda T: T.full((2,), 3),
    lambda T: T.full((2,), 0.5),
    lambda T: T.eye(2, 3),
    lambda T: T.ones_like(T.arange(2)),
    lambda T: T.ones(2).double().new_zeros(3),
    lambda T: T.arange(4).exp().round(),
    lambda T: T.arange(4) ** 2 // 3 % 2,
    lambda T: (T.arange(4) > 1).sum(),
    lambda T: T.arange(4, dtype=T.uint8).cumsum(0),
    lambda T: T.where(T.arange(2) > 0, 1.0, 0),
    lambda T: T.where(T.arange(4) > 1)[0],
    lambda T: T.eye(2).nonzero(),
    lambda T: T.tensor([2, 0, 2]).bincount(),
    lambda T: T.tensor([2, 0, 2]).unique(return_counts=True)[1],
    lambda T: T.tensor([1, 3, 3, 0]).sort(descending=True, stable=True).indices,
    lambda T: T.zeros(2, 3).scatter_(1, T.tensor([[2], [0]]), 1),
    lambda T: T.cat([T.tensor([]), T.ones(2, 2)]),
    lambda T: T.meshgrid(T.arange(2), T.arange(3), indexing="xy")[0],
    lambda T: T.vstack([T.ones(2), T.hstack([T.zeros(1), T.ones(1)])]),
    lambda T: T.arange(6).view(2, 3)[T.tensor(1)],
    lambda T: T.arange(6).view(2, 3)[:, T.tensor([True, False, True])],
    lambda T: T.div(T.tensor([-7, 7]), 2, rounding_mode="trunc"),
    lambda T: T.tensor([np.nan, np.inf, 1.0]).nan_to_num(),
    lambda T: T.full((2, 2), -np.inf).logsumexp(1),
]


@pytest.mark.parametrize("call", CALLS)
def test_results_and_dtypes_are_pytorchs(torch, call):
    np.testing.assert_allclose(call(cg).numpy(), call(torch).numpy(), rtol=1e-6, strict=True)


@pytest.mark.parametrize(
    "data", [2.0, [1.5, -2.25], [[1.0, 20.0], [3.0, 4.0]], [1e-6, 1.0], [1, 22], [True, False], []]
)
def test_it_prints_as_pytorchs_does(torch, data):
    assert repr(cg.tensor(data)) == repr(torch.tensor(data))


def test_repr_says_what_is_not_the_default():
    x = cg.tensor(1.0, dtype=cg.float64, requires_grad=True)
    assert repr(x) == "tensor(1., dtype=float64, requires_grad=True)"
    assert repr(x * 2) == "tensor(2., dtype=float64, grad_fn=<MulBackward>)"
    assert len(repr(cg.zeros(1000, 1000))) < 400


def test_python_protocols():
    x = cg.tensor([[1.0, 2.0], [3.0, 4.0]])
    assert (len(x), [row.tolist() for row in x]) == (2, [[1, 2], [3, 4]])
    assert (f"{x[0, 1]:.2f}", f"{x[0, 1]}", float(x[1, 1]), 3 in x) == ("2.00", "2.0", 4, True)
    assert "abc"[cg.tensor(1)] == "b" and x in {x} and x != None  # noqa: E711


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_keeps_value_and_gradient_and_is_its_own(duplicate):
    x = cg.tensor([1.0, 2.0], requires_grad=True, name="x")
    (x * x).sum().backward()
    twin = duplicate(x)
    assert twin.requires_grad and twin.name == "x" and twin.grad.tolist() == [2, 4]
    twin.sum().backward()
    twin.data.zero_()
    assert x.tolist() == [1, 2] and x.grad.tolist() == [2, 4]


NUMPY_CALLS = [
    lambda x: np.exp(x) + np.ones(3) * x,
    lambda x: np.ones((4, 2)) @ x,
    lambda x: np.dot(x, x.T),
    lambda x: np.sum(x, 0) + np.mean(x, axis=0) + np.var(x) + np.std(x, ddof=1),
    lambda x: np.max(x, axis=1, keepdims=True) - np.amin(x),
    lambda x: np.where(x > 0, x, np.square(x)),
    lambda x: np.clip(x, -0.3, 0.3) + np.maximum(x, 0),
    lambda x: np.concatenate([x, np.ones((1, 3))]) * np.stack([x[0], x[1], x[0]]),
    lambda x: np.transpose(np.expand_dims(x, 0), (2, 0, 1)),
    lambda x: np.pad(x, 1) * np.linalg.norm(x),
    lambda x: np.einsum("ij,kj->ik", x, x) + np.prod(x) + np.cumsum(x)[3],
    lambda x: np.outer(x[0], np.ones(2)) + np.sort(x, 0).T,
    lambda x: np.roll(x, 1, 0) + np.tile(x[0], (2, 1)) + np.take_along_axis(x, np.argsort(x), 1),
]


@pytest.mark.parametrize("call", NUMPY_CALLS)
def test_numpy_functions_give_numpys_values_and_keep_the_gradient(call):
    x = cg.tensor(np.random.default_rng(0).normal(size=(2, 3)), requires_grad=True)
    np.testing.assert_allclose(call(x).numpy(force=True), call(x.numpy(force=True)), strict=True)
    assert cg.gradcheck(call, [x])


DRAWS = {  # each with its mean and standard deviation
    "rand": (lambda n: cg.rand(n), 0.5, 12**-0.5),
    "randn": (lambda n: cg.randn(n), 0, 1),
    "normal": (lambda n: cg.normal(2, 3, (n,)), 2, 3),
    "normal_": (lambda n: cg.empty(n).normal_(2, 3), 2, 3),
    "uniform_": (lambda n: cg.empty(n).uniform_(-1, 3), 1, 4 * 12**-0.5),
    "randint": (lambda n: cg.randint(1, 4, (n,)), 2, (2 / 3) ** 0.5),
    "bernoulli": (lambda n: cg.bernoulli(cg.full((n,), 0.2)), 0.2, 0.4),
    "multinomial": (lambda n: cg.multinomial(cg.tensor([4.0, 1, 0]), n, True), 0.2, 0.4),
    "multinomial-rows": (lambda n: cg.multinomial(cg.tensor([[4.0, 1, 0]] * n), 1), 0.2, 0.4),
}


@pytest.mark.parametrize("name", DRAWS)
def test_draws_have_their_distribution_and_repeat_with_the_seed(name):
    draw, mean, std = DRAWS[name]
    cg.manual_seed(0)
    sample = draw(10_000).double()
    assert abs(sample.mean() - mean) < 0.04 * std and abs(sample.std() / std - 1) < 0.04
    cg.manual_seed(0)
    assert cg.equal(draw(10_000).double(), sample)


def test_draws_without_replacement_are_permutations():
    assert sorted(cg.multinomial(cg.rand(6) + 0.1, 6).tolist()) == list(range(6))
    assert sorted(cg.randperm(6).tolist()) == list(range(6))


def test_the_random_state_can_be_put_back():
    state, first = cg.get_rng_state(), cg.rand(3)
    cg.set_rng_state(state)
    assert cg.equal(cg.rand(3), first)


def test_float32_erf_is_as_close_as_rounding_allows():
    x = np.float32([*np.linspace(-7, 7, 2001), 1e-30, np.inf])
    exact = [math.erf(value) for value in x.tolist()]
    np.testing.assert_allclose(cg.tensor(x).erf().numpy(), exact, rtol=4e-7)


def test_long_float32_sums_stay_accurate_along_any_axis():
    bias = cg.zeros(2, requires_grad=True)
    x = cg.full((1_000_000, 2), 0.1) + bias
    x.backward(x.detach())
    results = [x.sum(0) / 1e6, x.mean(0), x.std(0) + 0.1, x.norm(dim=0) / 1e3, bias.grad / 1e6]
    np.testing.assert_allclose(cg.stack(results).numpy(force=True), 0.1, rtol=1e-6)


@pytest.mark.parametrize("axes", [0, 1, 2, (0, 1), (2, 1), (0, 2), (0, 1, 2)])
@pytest.mark.parametrize("keepdim", [False, True])
def test_large_sums_are_numpys(axes, keepdim):
    x = np.random.default_rng(0).normal(size=(11, 12, 13))
    expected = x.sum(axes, keepdims=keepdim)
    np.testing.assert_allclose(cg.tensor(x).sum(axes, keepdim).numpy(), expected, strict=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("offset", [0, 50, 500, -10, -500])
def test_large_softmax_is_pytorchs_at_any_offset(torch, offset):
    x = np.random.default_rng(0).normal(size=(50, 40)).astype("float32")
    x[0] += offset
    x[:, 3] = -np.inf
    expected = torch.tensor(x).softmax(1).numpy()
    np.testing.assert_allclose(cg.tensor(x).softmax(1).numpy(), expected, rtol=2e-6, strict=True)


@pytest.mark.parametrize("number", [np.longdouble(2), np.float16(2), np.uint64(2)], ids=repr)
def test_any_real_number_of_numpy_s_is_a_plain_number(number):
    product = cg.ones(2) * number
    assert product.dtype == cg.float32 and product.tolist() == [2, 2]


def test_long_float16_sums_do_not_stall():
    x = cg.ones(4096, 2, dtype=cg.float16)
    assert x.sum(0).tolist() == [4096, 4096] and x.sum(0).dtype == cg.float16
