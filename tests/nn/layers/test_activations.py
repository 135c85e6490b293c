"""Activations against PyTorch, at their kinks and far out; and dropout's statistics."""

import math

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad import nn

F = nn.functional
POINTS = [-1e4, -30, -6, -3, -1, -1e-3, 0, 1e-3, 0.5, 1, 3, 6, 30, 1e4]
IN_PLACE = ["ReLU", "ReLU6", "LeakyReLU", "ELU", "SELU", "SiLU", "Mish"]
IN_PLACE += ["Hardtanh", "Hardsigmoid", "Hardswish"]
OTHERS = ["Sigmoid", "Tanh", "GELU", "Softplus", "Softsign", "LogSigmoid", "PReLU", "GLU"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in IN_PLACE + OTHERS),
        *((name, {"inplace": True}) for name in IN_PLACE),
        ("GELU", {"approximate": "tanh"}),
        ("LeakyReLU", {"negative_slope": 2}),
        ("Softmax", {"dim": 0}),
        ("LogSoftmax", {"dim": -1}),
    ],
)
def test_against_pytorch(torch, name, settings):
    def run(T):
        x = T.tensor(POINTS, requires_grad=True)
        h = x.clone()
        out = getattr(T.nn, name)(**settings)(h)
        out.backward(T.linspace(1, 2, len(out)))
        return out.detach().numpy(), h.detach().numpy(), x.grad.numpy()

    for found, expected in zip(run(cg), run(torch)):
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6, strict=True)


@pytest.mark.filterwarnings("error")
def test_the_float32_gelu_is_as_exact_as_float32():
    x = np.concatenate([np.linspace(-12, 12, 20001), [-1e30, 1e30]]).astype(np.float32)
    exact = np.array([v * math.erfc(-v / math.sqrt(2)) / 2 for v in x.tolist()])
    assert (abs(F.gelu(cg.tensor(x)).numpy() - exact) <= 2e-7 * abs(x)).all()


@pytest.mark.parametrize(
    ("layer", "shape", "together"),
    [(nn.Dropout, (4000,), 1), (nn.Dropout1d, (80, 50, 3), 3), (nn.Dropout2d, (80, 50, 2, 3), 6)],
)
def test_dropout(layer, shape, together):
    cg.manual_seed(0)
    x = cg.ones(shape, requires_grad=True)
    out = layer(0.2)(x)
    out.sum().backward()
    groups = out.detach().reshape(-1, together)
    assert out.dtype == cg.float32 and groups.unique().tolist() == [0, 1.25]
    assert (groups == groups[:, :1]).all() and abs((groups == 0).float().mean() - 0.2) < 0.02
    assert cg.equal(x.grad, out) and layer(0.2).eval()(x) is x and not layer(1.0)(x).any()


def test_dropout_does_not_depend_on_the_order_in_memory():
    x, masks = cg.ones(5, 5), []
    for given in (x, x.T):
        cg.manual_seed(0)
        masks.append(F.dropout(given))
    assert cg.equal(*masks)
