"""Every loss, with every reduction, against PyTorch; and at the extremes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chalkgrad as cg
from chalkgrad import nn

F = nn.functional
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:reduction. 'mean' divides")

rng = np.random.default_rng(0)
scores, other, third = rng.normal(size=(3, 6, 3)) * 2
chances, weights = rng.uniform(0.1, 0.9, (6, 3)), np.array([1.0, 2.5, 0.5])
labels, signs = np.array([0, 2, 1, 1, 0, 2]), np.array([1.0, -1, -1, 1, 1, -1])


def assert_same(torch, name, inputs, **settings):
    def run(T):
        given = {k: T.tensor(v) if isinstance(v, np.ndarray) else v for k, v in settings.items()}
        first, *others = (T.tensor(x) for x in inputs)
        loss = getattr(T.nn, name)(**given)(first.requires_grad_(), *others)
        loss.backward(T.tensor(np.random.default_rng(1).uniform(1, 2, tuple(loss.shape))))
        return loss.detach().numpy(), first.grad.numpy()

    for found, expected in zip(run(cg), run(torch)):
        np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-11, strict=True)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize(
    ("name", "inputs", "settings"),
    [
        ("MSELoss", (scores, other), {}),
        ("L1Loss", (scores, other), {}),
        ("SmoothL1Loss", (scores, other), {}),
        ("SmoothL1Loss", (scores, other), {"beta": 0}),
        ("HuberLoss", (scores, other), {"delta": 2}),
        ("BCELoss", (chances, chances[::-1].copy()), {"weight": weights}),
        ("BCELoss", ([0.0, 1, 0, 1] * np.ones(4), [0, 1, 1, 0] * np.ones(4)), {}),
        ("BCEWithLogitsLoss", (scores, chances), {"weight": weights}),
        ("BCEWithLogitsLoss", (scores * 500, chances), {"pos_weight": weights, "weight": chances}),
        ("KLDivLoss", (scores, np.eye(3)[labels]), {}),
        ("KLDivLoss", (scores, other), {"log_target": True}),
        ("NLLLoss", (scores, labels), {}),
        ("NLLLoss", (scores, labels), {"weight": weights, "ignore_index": 2}),
        ("NLLLoss", (scores.reshape(2, 3, 3), labels.reshape(2, 3)), {}),
        ("CrossEntropyLoss", (scores * 1e4, labels.astype(np.uint8)), {}),
        ("CrossEntropyLoss", (rng.normal(size=(6, 40)), labels), {}),
        ("CrossEntropyLoss", (scores, np.where(labels == 1, -100, labels)), {}),
        ("MultiMarginLoss", (scores, labels), {"weight": weights, "p": 2, "margin": 2}),
        ("MultiMarginLoss", (scores[0], labels[1]), {}),
        ("MultiMarginLoss", (scores[0], labels[1:2]), {}),
        ("TripletMarginLoss", (scores, other, third), {"p": 1}),
        ("MarginRankingLoss", (scores[:, 0], other[:, 0], signs), {"margin": 1}),
        ("CosineEmbeddingLoss", (scores, other, signs), {}),
    ],
)
def test_against_pytorch(torch, name, inputs, settings, reduction):
    assert_same(torch, name, inputs, reduction=reduction, **settings)


@given(
    shape=st.sampled_from([(3,), (1, 3), (5, 3), (2, 3, 4), (2, 3, 1, 2)]),
    target=st.sampled_from(["labels", "ignored", "probabilities"]),
    weight=st.sampled_from([None, weights]),
    smoothing=st.sampled_from([0.0, 0.3]),
    reduction=st.sampled_from(["mean", "sum", "none"]),
)
def test_cross_entropy_in_every_combination(torch, shape, target, weight, smoothing, reduction):
    rng = np.random.default_rng(2)
    y = rng.integers(3, size=shape[:1] + shape[2:] if len(shape) > 1 else ())
    y.flat[0] = 2
    inputs = rng.normal(size=shape), rng.random(shape) if target == "probabilities" else y
    settings = {"weight": weight, "label_smoothing": smoothing, "reduction": reduction}
    ignore_index = 0 if target == "ignored" else -100
    assert_same(torch, "CrossEntropyLoss", inputs, ignore_index=ignore_index, **settings)


@pytest.mark.parametrize(
    "loss",
    [
        lambda z: F.cross_entropy(z, cg.tensor([1, 2])),
        lambda z: F.cross_entropy(z, cg.tensor([1, -100]), cg.ones(3)),
        lambda z: F.cross_entropy(z, cg.tensor([[0, 0.5, 0.5], [0, 0, 1]])),
        lambda z: F.nll_loss(z.log_softmax(1), cg.tensor([-100, 2])),
        lambda z: F.multi_margin_loss(z, cg.tensor([1, 2])),
        lambda z: F.kl_div(z.log_softmax(1), cg.tensor([[0, 0.5, 0.5], [0, 0, 1]])),
        lambda z: F.binary_cross_entropy_with_logits(z, cg.zeros(2, 3)),
        lambda z: F.binary_cross_entropy_with_logits(z, cg.zeros(2, 3), pos_weight=cg.ones(3)),
    ],
)
def test_a_mask_of_minus_infinity_is_a_very_low_score(loss):
    results = []
    for low in (-np.inf, -1e6):
        z = cg.tensor([[low, 1e4, -1e4], [low, 1.0, 2.0]], requires_grad=True)
        value = loss(z)
        value.backward()
        results.append([value.item(), *z.grad.flatten().tolist()])
    assert np.isfinite(results).all()
    np.testing.assert_allclose(*results)


def test_a_batch_that_is_all_ignored_has_no_mean_and_no_gradient():
    z = cg.ones(2, 3, requires_grad=True)
    with np.errstate(all="ignore"):
        loss = F.cross_entropy(z, cg.tensor([-100, -100]))
        loss.backward()
    assert loss.isnan() and not z.grad.any()


def test_settings_can_be_changed_and_weights_converted():
    loss = nn.CrossEntropyLoss(cg.ones(3)).double()
    loss.reduction = "none"
    assert loss(cg.tensor(scores), cg.tensor(labels)).shape == (6,)
    assert loss.state_dict()["weight"].dtype == cg.float64


@given(
    st.sampled_from([-300, -90, -20, 0, 40, 68, 300]),
    st.sampled_from([0.01, 1, 10, 40, 200]),
    st.sampled_from([(1, 2), (7, 3), (200, 10)]),
    st.sampled_from([0, 0.1]),
)
def test_cross_entropy_in_float32_at_every_level_and_spread(torch, level, spread, shape, smoothing):
    generator = np.random.default_rng(0)
    logits = np.float32(level + spread * generator.normal(size=shape))
    labels = generator.integers(shape[1], size=shape[0])

    def run(T, dtype):
        x = T.tensor(logits, dtype=dtype, requires_grad=True)
        losses = T.nn.functional.cross_entropy(
            x, T.tensor(labels), reduction="none", label_smoothing=smoothing
        )
        losses.sum().backward()
        return losses.detach().numpy(), x.grad.numpy()

    for found, exact in zip(run(cg, cg.float32), run(torch, torch.float64)):
        np.testing.assert_allclose(found, exact, rtol=1e-6, atol=5e-7)
