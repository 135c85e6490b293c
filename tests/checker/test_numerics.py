"""No tuning: precision, scale, kinks, domain edges, randomness and state."""

import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chalkgrad.checker import check_backward, check_loss

F32 = np.float32


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def check_elementwise(f, slope, x):
    return check_backward(lambda x: (f(x), x), lambda dout, x: dout * slope(x), (x,))


ACTIVATIONS = {
    "tanh": (np.tanh, lambda z: 1 - np.tanh(z) ** 2),
    "relu": (lambda z: np.maximum(z, 0), lambda z: z > 0),
    "abs": (np.abs, np.sign),
    "sin": (np.sin, np.cos),
    "square": (np.square, lambda z: 2 * z),
}


@given(
    activation=st.sampled_from(sorted(ACTIVATIONS)),
    power=st.integers(-9, 7),
    dtype=st.sampled_from([np.float64, F32]),
    ties=st.booleans(),
    is_loss=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_right_code_passes_and_a_planted_factor_is_found(
    activation, power, dtype, ties, is_loss, seed
):
    f, slope = ACTIVATIONS[activation]
    x, w = normal(6, 4, seed=seed), normal(4, 5, seed=seed + 1)
    x = (x.round() if ties else x) * 10.0**power

    def forward(x, w):
        x, w = x.astype(dtype), w.astype(dtype)
        out = f(x @ w)
        return out.sum() if is_loss else out, (x, w)

    def backward(dout, cache, factor=1):
        x, w = cache
        dz = dout * slope(x @ w)
        return dz @ w.T, factor * x.T @ dz

    assert check_backward(forward, backward, (x, w))
    planted = check_backward(forward, lambda dout, cache: backward(dout, cache, 1.5), (x, w))
    assert planted.wrong_inputs == (1,), str(planted)


@pytest.mark.parametrize("scale", [1e-8, 1, 30])
@pytest.mark.parametrize("branch_counted", [True, False])
def test_a_forward_that_is_partly_float32(scale, branch_counted):
    report = check_elementwise(
        lambda x: x + np.sin((x + 1).astype(F32)),
        lambda x: 1 + branch_counted * np.cos(x + 1),
        scale * normal(3, 4),
    )
    assert report.ok == branch_counted, str(report)


def test_a_backward_that_keeps_its_cache_in_float32():
    assert check_elementwise(np.tanh, lambda x: 1 - np.tanh(x).astype(F32) ** 2, 3 + normal(9) / 4)


def test_float16_has_too_few_digits_to_judge():
    def f(x):
        return np.tanh(x.astype(np.float16))

    report = check_elementwise(f, lambda x: 1 - f(x) ** 2, normal(3, 4))
    assert (report.ok, report.fault) == (False, None)


def test_float64_is_held_to_five_digits():
    report = check_elementwise(np.exp, lambda x: np.exp(x) * (1 + 1e-5), normal(3, 4))
    assert report.fault == "other"
    assert "1 part in 100,000" in report.findings[0].hint


def test_an_infinite_slope_is_right_where_the_function_is_infinitely_steep():
    x = np.array([0.0, 0.5, 2.0])
    assert check_elementwise(np.sqrt, lambda x: 0.5 / np.sqrt(x), x)
    assert check_elementwise(np.sqrt, lambda x: 1 / np.sqrt(x), x).fault == "scale"
    assert check_elementwise(np.abs, lambda x: x / np.abs(x), x).fault == "non-finite"


def test_minus_infinity_may_mask_an_input():
    assert check_elementwise(np.exp, np.exp, np.array([-np.inf, 0.3, -1.2]))


def test_a_step_out_of_the_domain_may_raise():
    assert check_loss(lambda p: (math.log(p) + math.log(1 - p), 1 / p - 1 / (1 - p)), 1 - 1e-8)


def test_ones_do_not_hide_a_forgotten_factor():
    report = check_backward(
        lambda x, gamma: (x * gamma, x),
        lambda dout, x: (dout, (dout * x).sum(0)),
        (normal(4, 3), np.ones(3)),
    )
    assert report.wrong_inputs == (0,)
    assert "more ordinary" in str(report)


def test_one_wrong_entry_in_a_million_is_pointed_out():
    def backward(dout, x):
        dw = x.T @ dout
        dw[617, 42] = 0
        return dw

    report = check_backward(
        lambda x, w: (x @ w, x), backward, (normal(1, 1000), normal(1000, 1000)), "w"
    )
    assert report.fault == "partial"
    assert [row.entry for row in report.findings[0].rows if not row.agrees] == [(617, 42)]


def dropout(draw):
    def forward(x):
        keep = draw(x.shape) < 0.6
        return x * keep, keep

    return forward


@pytest.mark.parametrize("size", [2, 30])
@pytest.mark.parametrize("backward", [lambda dout, keep: dout * keep, lambda dout, keep: dout])
def test_an_unseeded_generator_of_its_own_cannot_be_judged(size, backward):
    seeds = iter(range(10**6))  # a new stream on each call, as default_rng() gives
    forward = dropout(lambda shape: np.random.default_rng(next(seeds)).random(shape))
    report = check_backward(forward, backward, normal(size))
    assert not report.ok
    assert report.fault is None
    assert "seed" in report.undecided


@pytest.mark.parametrize("kind", ["numpy", "python", "own", "argument"])
def test_random_state_is_replayed_and_left_as_it_was(kind):
    own = np.random.default_rng(5)
    draws = {
        "numpy": np.random.random,
        "python": lambda shape: np.array([random.random() for _ in range(shape[0])]),
        "own": own.random,
    }
    forward, inputs = dropout(draws.get(kind)), [normal(20)]
    if kind == "argument":
        forward, inputs = (lambda x, rng: dropout(rng.random)(x)), [normal(20), own]

    def states():
        legacy = np.random.get_state()
        return legacy[1].tolist(), legacy[2:], random.getstate(), own.bit_generator.state

    before = states()
    assert check_backward(forward, lambda dout, keep: dout * keep, inputs)
    first, second = (check_backward(forward, lambda dout, _: dout, inputs) for _ in range(2))
    assert first.fault == "mask"
    assert first == second
    assert states() == before


def test_a_forward_of_nan_cannot_be_judged():
    report = check_elementwise(np.log, np.reciprocal, np.array([-1.0, 2.0]))
    assert not report.ok
    assert "NaN" in report.undecided


def test_an_overflow_that_only_float32_shows():
    def slope(x):
        return np.exp(-x) / (1 + np.exp(-x)) ** 2

    x = np.array([-100.0, 0.5, 2.0])
    assert check_elementwise(lambda x: 1 / (1 + np.exp(-x)), slope, x)
    assert check_elementwise(lambda x: 1 / (1 + np.exp(-x)), slope, F32(x)).fault == "non-finite"


@pytest.mark.parametrize(
    ("shares", "ok"), [((1, 0), True), ((0.5, 0.5), True), ((1, 1), False), ((0, 0), False)]
)
def test_a_tie_between_two_inputs_is_shared_out_once(shares, ok):
    def backward(dout, gap):
        return dout * np.heaviside(gap, shares[0]), dout * np.heaviside(-gap, shares[1])

    inputs = np.array([1.0, 2.0, -1.0, 3.0]), np.array([1.0, 0.5, 2.0, 3.0])
    report = check_backward(lambda a, b: (np.maximum(a, b), a - b), backward, inputs)
    assert (report.ok, report.wrong_inputs) == (ok, () if ok else (0, 1))


def test_a_sum_of_kinks_alone():
    assert check_loss(lambda w: (np.abs(w).sum(), np.sign(w)), np.zeros((80, 80)))


@pytest.mark.parametrize("dtype", [np.float64, F32])
@pytest.mark.parametrize("claimed", [0.0, 0.01])
def test_an_output_that_cancels_to_zero(dtype, claimed):
    def loss(x):
        return np.sum(x.astype(dtype) - x.astype(dtype).mean()), np.full(x.shape, claimed)

    report = check_loss(loss, normal(4, 5))
    assert (report.ok, report.undecided) == (claimed == 0, None)


def test_empty_arrays():
    assert check_elementwise(np.exp, np.exp, np.zeros((0, 3)))
