"""The losses' kernels, on batches large enough for their quick ways, against PyTorch."""

import numpy as np
import pytest

import chalkgrad as cg


@pytest.mark.parametrize("dtype", [np.int64, np.uint8])
@pytest.mark.parametrize("spread", [1, 100])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cross_entropy", {}),
        ("cross_entropy", {"label_smoothing": 0.1}),
        ("cross_entropy", {"ignore_index": 3}),
        ("nll_loss", {}),
        ("multi_margin_loss", {"p": 2}),
    ],
)
def test_a_large_batch(torch, name, options, spread, dtype):
    rng = np.random.default_rng(0)
    scores, labels = spread * rng.normal(size=(27, 300)), rng.integers(27, size=300)
    results = []
    for T, y in ((cg, labels.astype(dtype)), (torch, labels)):
        z = T.tensor(scores, requires_grad=True)
        loss = getattr(T.nn.functional, name)(z.T, T.tensor(y), **options)
        loss.backward()
        results.append((loss.item(), z.grad.numpy()))
    for found, expected in zip(*results):
        np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-14)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("odd", [0.0, 1e30, -np.inf, np.inf, np.nan])
@pytest.mark.parametrize(("shape", "dim"), [((5,), 0), ((1, 5), 1), ((5, 1), 0), ((5, 1), 1)])
def test_log_softmax_of_one_sample(torch, shape, dim, odd):
    scores = np.float32([2, -1, odd, 90, 0.5]).reshape(shape)
    found, expected = (T.tensor(scores).log_softmax(dim).numpy() for T in (cg, torch))
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-30)
