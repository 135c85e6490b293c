"""Initial weights have PyTorch's distributions, and clipping gives PyTorch's gradients."""

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad import nn


@pytest.mark.parametrize(
    "draw",
    [
        lambda nn, w: nn.init.uniform_(w, -1, 3),
        lambda nn, w: nn.init.normal_(w, 1, 2),
        lambda nn, w: nn.init.trunc_normal_(w, 0.5, 2, -1, 1),
        lambda nn, w: nn.init.xavier_uniform_(w, nn.init.calculate_gain("tanh")),
        lambda nn, w: nn.init.xavier_normal_(w),
        lambda nn, w: nn.init.kaiming_uniform_(w, a=0.5),
        lambda nn, w: nn.init.kaiming_normal_(w, mode="fan_out", nonlinearity="relu"),
        lambda nn, w: nn.init.orthogonal_(w, 2),
        lambda nn, w: nn.Linear(100, 300).weight,
        lambda nn, w: nn.Linear(4, 30000).bias,
        lambda nn, w: nn.Embedding(100, 300).weight,
        lambda nn, w: nn.MultiheadAttention(100, 1).in_proj_weight,
        lambda nn, w: (
            nn.Transformer(100, 2, 1, 1, 300, batch_first=True).encoder.layers[0].linear1.weight
        ),
    ],
)
def test_distributions(torch, draw):
    quantiles = []
    for T in (cg, torch):
        T.manual_seed(0)
        values = draw(T.nn, T.empty(100, 30, 10, requires_grad=True)).detach().numpy()
        assert values.dtype == np.float32
        quantiles.append(np.quantile(values, [0.02, 0.2, 0.5, 0.8, 0.98]))
    np.testing.assert_allclose(*quantiles, atol=0.02 * np.ptp(quantiles[1]))


@pytest.mark.parametrize("shape", [(3, 5), (5, 3)])
def test_orthogonal(shape):
    w = nn.init.orthogonal_(cg.empty(shape))
    assert cg.allclose(
        w @ w.T if shape[0] == 3 else w.T @ w, nn.init.eye_(cg.ones(3, 3)), atol=1e-6
    )


def test_filling_a_part_or_the_data_reaches_the_parameter():
    w = nn.Linear(2, 3).weight
    nn.init.zeros_(w.data)
    nn.init.uniform_(w[0], 1, 2)
    nn.init.normal_(w.data[2], 9, 0.1)
    assert w.is_leaf and (w > 0).tolist() == [[True] * 2, [False] * 2, [True] * 2]


@pytest.mark.parametrize("norm_type", [1, 2, 3.0, "inf"])
@pytest.mark.parametrize("max_norm", [0.5, 100])
def test_clipping(torch, max_norm, norm_type):
    def run(T):
        a, b, unused = (T.ones(shape, requires_grad=True) for shape in [(2, 2), (), (3,)])
        ((a * T.tensor([[1.0, -2], [3, 4]])).sum() - 5 * b).backward()
        norm = T.nn.utils.clip_grad_norm_(iter([a, b, unused]), max_norm, norm_type)
        T.nn.utils.clip_grad_value_(a, 2.5)
        return norm.numpy(), a.grad.numpy(), b.grad.numpy()

    for found, expected in zip(run(cg), run(torch)):
        np.testing.assert_allclose(found, expected, rtol=1e-6, strict=True)


def test_clipping_can_refuse_a_nan():
    w = cg.ones(1, requires_grad=True)
    w.grad = cg.tensor([np.nan])
    with pytest.raises(RuntimeError, match="find_nan"):
        nn.utils.clip_grad_norm_(w, 1, error_if_nonfinite=True)


def test_parameters_as_one_vector():
    layer = nn.Linear(2, 2)
    nn.utils.vector_to_parameters(cg.arange(6.0), layer.parameters())
    assert layer.bias.tolist() == [4, 5] and layer.bias.requires_grad
    assert nn.utils.parameters_to_vector(layer.parameters()).tolist() == list(range(6))
