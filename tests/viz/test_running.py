"""A function or a module, and its inputs, in place of a tensor."""

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad import nn, optim, viz


def test_a_functions_parameters_name_its_inputs():
    steps = viz.explain(
        lambda w, b: (2 * w + b) ** 2, *[cg.tensor(x, requires_grad=True) for x in (3.0, 1.0)]
    )
    assert (steps.gradients["w"], steps.gradients["b"]) == (28, 14)


def test_the_upstream_gradient_may_follow_a_tensor():
    w = cg.tensor([1.0, 2.0], requires_grad=True)
    for steps in viz.explain(w * w, [1, 10]), viz.explain(lambda w: w * w, w, gradient=[1, 10]):
        assert steps.gradients["w"].tolist() == [2, 40]
    with pytest.raises(cg.InputError, match="at most its upstream gradient"):
        viz.explain(w * w, w, w)


def test_a_drawn_function_shows_its_gradients_and_stores_none():
    w = cg.tensor(3.0, requires_grad=True)
    assert "147" in viz.draw(lambda w: 24.5 * w**2, w).dot
    assert w.grad is None
    with pytest.raises(cg.InputError, match="returned float"):
        viz.draw(lambda w: w.item(), w)


def test_a_frozen_model_is_drawn_from_an_array():
    model = nn.Sequential(nn.Linear(2, 3), nn.Tanh()).requires_grad_(False)
    assert "tanh" in viz.draw(model, np.ones((4, 2))).dot


@pytest.mark.parametrize("show", [viz.draw, viz.explain])
def test_a_whole_training_step_leaves_no_mark(show):
    model = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Dropout())
    optimizer, x = optim.Adam(model.parameters()), cg.randn(4, 2)

    def step():
        loss = model(x).square().mean()
        loss.backward()
        optimizer.step()
        return loss

    before, state = {k: v.tolist() for k, v in model.state_dict().items()}, cg.get_rng_state()
    show(step)
    assert {k: v.tolist() for k, v in model.state_dict().items()} == before
    assert all(p.grad is None for p in model.parameters())
    assert not optimizer.state_dict()["state"]
    assert np.array_equal(cg.get_rng_state(), state)
