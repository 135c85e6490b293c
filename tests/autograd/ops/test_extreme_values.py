"""Activations, losses on logits and log-sums over float32's whole range, and at NaN and infinity.

The reference is PyTorch in float64, on the same numbers: no float32 overflows there.
"""

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad.nn import functional as F

SIZES = np.concatenate([np.logspace(-37, 38.5, 303), np.arange(0.3, 110, 0.5)])
POINTS = np.concatenate([-SIZES, SIZES]).astype(np.float32)
NAN, INF = np.nan, np.inf


def activation(name, **options):
    return lambda T, x: getattr(T.nn.functional, name)(x, **options)


def on_logits(target, pos_weight=None):
    def loss(T, x):
        weight = pos_weight and T.full_like(x, pos_weight)
        return T.nn.functional.binary_cross_entropy_with_logits(
            x, T.full_like(x, target), reduction="none", pos_weight=weight
        )

    return loss


def against(T, x, other):
    """Each point as a score, beside a constant one."""
    return T.stack([x, T.zeros_like(x) if other == "zero" else x.detach()], 1)


def on_labels(label, **options):
    def loss(T, scores):
        labels = T.full((len(scores),), label)
        return T.nn.functional.cross_entropy(scores, labels, reduction="none", **options)

    return loss


NAMES = """relu relu6 hardtanh hardswish leaky_relu elu selu softplus logsigmoid silu gelu
sigmoid tanh""".split()  # noqa: SIM905
ON_SCORES = {
    "softmax": lambda T, z: z.softmax(1)[:, 0],
    "log_softmax": lambda T, z: z.log_softmax(1)[:, 0],
    "cross_entropy of 0": on_labels(0),
    "cross_entropy of 1": on_labels(1),
    "smoothed cross_entropy": on_labels(0, label_smoothing=0.25),
    "soft cross_entropy": lambda T, z: T.nn.functional.cross_entropy(
        z, T.full_like(z, 0.5), reduction="none"
    ),
}
FUNCTIONS = {
    **{name: activation(name) for name in NAMES},
    "gelu tanh": activation("gelu", approximate="tanh"),
    "elu alpha": activation("elu", alpha=0.5),
    "softplus beta": activation("softplus", beta=2),
    "prelu": lambda T, x: T.nn.functional.prelu(x, T.tensor(0.25, dtype=x.dtype)),
    "glu": lambda T, x: T.nn.functional.glu(T.stack([x, x], 1))[:, 0],
    "erf": lambda T, x: x.erf(),
    **{f"bce of {target}": on_logits(target) for target in (0, 0.25, 1)},
    "bce pos_weight": on_logits(1, pos_weight=0.5),
    **{
        f"{name} beside {other}": lambda T, x, f=f, other=other: f(T, against(T, x, other))
        for name, f in ON_SCORES.items()
        for other in ("zero", "itself")
    },
}


def two_orders(T, function, points):
    x = T.tensor(points, requires_grad=True)
    y = function(T, x)
    (plain,) = T.autograd.grad(y, x, T.ones_like(y), retain_graph=True)
    (first,) = T.autograd.grad(y, x, T.ones_like(y), create_graph=True)
    second = T.autograd.grad((first + 0 * x).sum(), x)[0]
    return [t.detach().numpy() for t in (y, plain, first, second)]


def assert_close(found, expected, atol=4e-6):
    for name, a, b in zip(["value", "slope", "recorded slope", "curvature"], found, expected):
        assert a.dtype == np.float32
        np.testing.assert_allclose(a, b, rtol=1e-5, atol=atol, err_msg=name, equal_nan=False)


@pytest.mark.filterwarnings("ignore:overflow encountered in multiply")
@pytest.mark.parametrize("name", FUNCTIONS)
def test_two_orders_over_all_of_float32(torch, name):
    points = POINTS[abs(POINTS) < 3e38] if name == "selu" else POINTS
    expected = two_orders(torch, FUNCTIONS[name], points.astype(np.float64))
    # Near x = 5, the tanh form's curvature is 200 times a difference that float32 rounds by 6e-8.
    atol = 2e-5 if name == "gelu tanh" else 4e-6
    assert_close(two_orders(cg, FUNCTIONS[name], points), expected, atol)


def logistic(x):
    return (1 + np.tanh(x / 2)) / 2


def log_sum_beside_zero(x):
    return np.logaddexp(x, 0), logistic(x), logistic(x) * logistic(-x)


def log_sum_beside_itself(x):
    return x + np.log(2), 0.5 + 0 * x, 0.25 + 0 * x


def mish(x):
    t, s = np.tanh(np.logaddexp(x, 0)), logistic(x)
    return x * t, t + x * (1 - t * t) * s, (1 - t * t) * s * (2 + x * (1 - s - 2 * t * s))


def softsign(x):
    return x / (1 + abs(x)), (1 + abs(x)) ** -2, -2 * np.sign(x) * (1 + abs(x)) ** -3


# PyTorch loses these slopes even in float64, or has no second derivative: so they are derived.
DERIVED = {
    "logsumexp beside zero": (lambda T, x: against(T, x, "zero").logsumexp(1), log_sum_beside_zero),
    "logsumexp of a tie": (lambda T, x: against(T, x, "x").logsumexp(1), log_sum_beside_itself),
    "logaddexp beside zero": (lambda T, x: T.logaddexp(x, T.zeros_like(x)), log_sum_beside_zero),
    "logaddexp of a tie": (lambda T, x: T.logaddexp(x, x.detach()), log_sum_beside_itself),
    "mish": (activation("mish"), mish),
    "softsign": (activation("softsign"), softsign),
    "hardsigmoid": (
        activation("hardsigmoid"),
        lambda x: (np.clip(x / 6 + 0.5, 0, 1), (abs(x) < 3) / 6, 0 * x),
    ),
}


@pytest.mark.parametrize("name", DERIVED)
def test_two_orders_against_a_derivation(name):
    function, exact = DERIVED[name]
    value, slope, curvature = exact(POINTS.astype(np.float64))
    assert_close(two_orders(cg, function, POINTS), [value, slope, slope, curvature])


@pytest.mark.parametrize("name", ["elu", "selu", "softplus", "silu", "sigmoid", "mish"])
def test_a_tiny_slope_on_the_left_keeps_its_digits(torch, name):
    points = np.linspace(-80, -5, 50, dtype=np.float32)
    expected = two_orders(torch, activation(name), points.astype(np.float64))
    np.testing.assert_allclose(two_orders(cg, activation(name), points), expected, rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("low", [-79, -86, -95, -99, -715, -1e9, -INF])
def test_a_tiny_probability_keeps_its_digits(low, dtype):
    found = cg.tensor(np.array([[-13, low]], dtype)).softmax(1)[0, 1].item()
    assert found == pytest.approx(float(dtype(np.exp(low + 13))), rel=1e-6, abs=0)


AT_NAN = {
    "relu": lambda T, x: x.relu(),
    "relu of a scalar": lambda T, x: x[0].relu(),
    "relu of many": lambda T, x: x.repeat(100).relu(),
    "maximum": lambda T, x: T.maximum(x, x.flip(0)),
    "minimum": lambda T, x: T.minimum(x, T.zeros(4)),
    "max": lambda T, x: x.max(),
    "min": lambda T, x: x.min(),
    "max along a dim": lambda T, x: x.max(0).values,
    "sign": lambda T, x: x.sign(),
    "abs": lambda T, x: x.abs(),
    "clamp": lambda T, x: x.clamp(-1, 1),
    "leaky_relu": activation("leaky_relu"),
}
AT_INFINITY = {
    **{name: lambda T, x, f=f: f(T, x.view(2, 2)) for name, f in ON_SCORES.items()},
    "whole softmax": lambda T, x: x.view(2, 2).softmax(1),
}


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(
    ("function", "points"),
    [
        *(pytest.param(f, [NAN, 2, -3, NAN], id=name) for name, f in AT_NAN.items()),
        *(pytest.param(f, [INF, 2, -3, 1], id=name) for name, f in AT_INFINITY.items()),
    ],
)
def test_nan_and_infinity_go_where_they_go_in_pytorch(torch, function, points):
    results = []
    for T in (cg, torch):
        x = T.tensor(points, requires_grad=True)
        y = function(T, x)
        y.sum().backward()
        results.append([y.detach().numpy(), x.grad.numpy()])
    for found, expected in zip(*results):
        np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.int64, np.int32, np.int8])
@pytest.mark.parametrize("name", ["relu", "relu6", "hardtanh", "softsign", "sigmoid", "tanh"])
def test_integers_stay_integers_where_pytorchs_do(torch, name, dtype):
    found, expected = (activation(name)(T, T.tensor(dtype([-9, 0, 3, 9]))) for T in (cg, torch))
    np.testing.assert_allclose(found.numpy(), expected.numpy(), rtol=1e-6, strict=True)


@pytest.mark.parametrize("dtype", [cg.float32, cg.float64])
@pytest.mark.parametrize("shape", [(), (1,)])
@pytest.mark.parametrize("slope", [-0.5, 0.0, 0.25, 1.5])
def test_a_single_slope_of_prelu_gets_its_gradient(slope, shape, dtype):
    x = cg.tensor([-3.0, 2.0], dtype=dtype, requires_grad=True)
    weight = cg.full(shape, slope, dtype=dtype, requires_grad=True)
    F.prelu(x, weight).sum().backward()
    assert (weight.grad.item(), x.grad.tolist()) == (-3, [slope, 1])
