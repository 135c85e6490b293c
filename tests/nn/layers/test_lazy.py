"""Lazy layers become the ordinary ones, at their first call or when they are loaded."""

import copy

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad import nn


def network(nn):
    return nn.Sequential(
        *(
            nn.LazyConv2d(4, 3, groups=2),
            nn.LazyBatchNorm2d(),
            nn.LazyConvTranspose2d(2, 2, groups=2),
        ),
        *(nn.Flatten(2), nn.LazyConv1d(3, 2), nn.LazyConvTranspose1d(2, 2, bias=False)),
        *(nn.LazyBatchNorm1d(affine=False), nn.Flatten(), nn.LazyLinear(3)),
    )


X = np.random.default_rng(0).normal(size=(3, 6, 4, 4))


def test_pytorchs_weights_load_before_the_first_call_and_train(torch):
    theirs, ours = network(torch.nn).double(), network(nn).double()
    steps = [T.optim.SGD(model.parameters(), 0.1) for T, model in [(torch, theirs), (cg, ours)]]
    theirs(torch.tensor(X))
    ours.load_state_dict({name: x.numpy() for name, x in theirs.state_dict().items()})
    for T, model, optimizer in zip((torch, cg), (theirs, ours), steps):
        model(T.tensor(X)).square().mean().backward()
        optimizer.step()
    assert repr(ours) == repr(theirs)
    for name, x in theirs.state_dict().items():
        np.testing.assert_allclose(
            ours.state_dict()[name].numpy(), x.numpy(), atol=1e-9, strict=True
        )


def test_the_first_call_draws_weights_for_the_optimizer_to_train():
    model = copy.deepcopy(network(nn))
    optimizer = cg.optim.SGD(model.parameters(), 0.1)
    with cg.no_grad():
        model(cg.tensor(X).float())
    last = model[-1]
    assert type(last) is nn.Linear and type(last.weight) is nn.Parameter
    assert 0.8 < last.weight.abs().max() * last.in_features**0.5 <= 1
    before = last.weight.detach().clone()
    model(cg.tensor(X).float()).square().sum().backward()
    optimizer.step()
    assert (last.weight != before).all()


def test_a_failed_load_or_call_leaves_the_layer_lazy():
    layer = nn.LazyLinear(2)
    with pytest.raises(cg.ShapeError, match="size mismatch"):
        layer.load_state_dict(nn.Linear(3, 4).state_dict())
    with pytest.raises(cg.ShapeError, match="Missing"):
        layer.load_state_dict({})
    layer.load_state_dict(nn.LazyLinear(2).state_dict())
    assert repr(layer.weight) == "<UninitializedParameter>"
    assert layer(cg.ones(1, 7)).shape == (1, 2)
    norm = nn.LazyBatchNorm2d()
    with pytest.raises(cg.ShapeError):
        norm(cg.ones(2, 5))
    assert norm(cg.ones(2, 3, 2, 2)).shape == (2, 3, 2, 2)


@pytest.mark.parametrize(
    "use", [cg.numel, nn.init.xavier_uniform_, nn.init.zeros_, nn.init.normal_]
)
def test_weights_cannot_be_counted_or_set_too_early(use):
    with pytest.raises(cg.InputError, match="one batch"):
        use(nn.LazyLinear(2).weight)


def test_an_assigned_parameter_is_kept():
    layer = nn.LazyLinear(2)
    layer.bias = nn.Parameter(cg.tensor([5.0, 6.0]))
    assert layer(cg.zeros(3)).tolist() == [5, 6]


def test_a_model_that_was_first_run_by_viz_still_trains():
    for look in (cg.viz.summary, cg.viz.draw):
        model = nn.Sequential(nn.LazyLinear(3), nn.LazyBatchNorm1d())
        look(model, cg.randn(2, 4))
        model(cg.randn(5, 4)).square().sum().backward()
        assert model[0].weight.all() and model[0].weight.grad.shape == (3, 4)
        assert model[1].running_var.shape == (3,) and model[1].running_var.min() > 0.8
