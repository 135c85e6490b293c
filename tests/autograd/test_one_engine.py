"""The code that students read is the code that runs: break it, and every gradient breaks."""

import ast
import inspect
import re

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad import nn, viz
from chalkgrad.autograd import engine, ops
from chalkgrad.nn import functional as F


def scalar():
    w = cg.tensor(0.7, dtype=cg.float64, requires_grad=True)
    return w, lambda w: (w * 3).relu() * w


def network(layers, shape):
    """Its first weight is used twice, by the layer and by the weight decay."""
    cg.manual_seed(0)
    model = nn.Sequential(*layers()).double()
    x, y = cg.randn(*shape, dtype=cg.float64), cg.tensor([0, 2, 1, 1])

    def loss(w):
        scores = cg.func.functional_call(model, {"0.weight": w}, x)
        return F.cross_entropy(scores, y) + w.sum()

    return model[0].weight, loss


def mlp():
    return network(lambda: [nn.Linear(5, 6), nn.ReLU(), nn.Linear(6, 3)], (4, 5))


def cnn():
    def layers():
        block = nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.MaxPool2d(2)
        return [*block, nn.Flatten(), nn.Linear(8, 3)]

    return network(layers, (4, 1, 6, 6))


def is_right(program):
    """Whether `.grad` agrees with a finite difference along one direction."""
    w, loss = program()
    loss(w).backward()
    direction = cg.tensor(np.random.default_rng(0).normal(size=w.shape))
    above, below = (loss(w.detach() + h * direction).item() for h in (1e-6, -1e-6))
    return (w.grad * direction).sum().item() == pytest.approx((above - below) / 2e-6, rel=1e-5)


@pytest.fixture
def broken_fork(monkeypatch):
    """The engine's own source, with `=` for `+=`. Whoever imported the walk gets this one."""
    source = inspect.getsource(engine.walk)
    broken = source.replace("pending[parent] + share", "share")
    assert broken != source
    scope = dict(vars(engine))
    exec(broken, scope)
    monkeypatch.setattr(engine.walk, "__code__", scope["walk"].__code__)


@pytest.fixture
def double_rule(monkeypatch):
    """Makes an op's declared rule give twice what it should."""
    broken = []

    def double(op):
        rule = op.joint_rule or op.rules[0]
        right = rule.function

        def wrong(upstream, *values, **facts):
            return right(2 * upstream, *values, **facts)

        monkeypatch.setattr(rule, "function", wrong)
        broken.append(op)
        op.plans.clear()

    yield double
    for op in broken:
        op.plans.clear()


@pytest.mark.parametrize("program", [scalar, mlp, cnn])
def test_every_gradient_goes_through_the_forks_sum(program, request):
    assert is_right(program)
    request.getfixturevalue("broken_fork")
    assert not is_right(program)


@pytest.mark.parametrize(
    ("program", "op"),
    [
        *[(program, ops.choices.relu) for program in (scalar, mlp, cnn)],
        (scalar, ops.arithmetic.mul),
        (mlp, ops.linear.linear),
        (mlp, ops.losses.cross_entropy),
        (cnn, ops.images.normalization.batch_norm),
        (cnn, ops.images.pooling.max_pool2d),
    ],
)
def test_every_gradient_comes_from_its_declared_rule(program, op, double_rule):
    double_rule(op)
    assert not is_right(program)


def test_explain_to_numpy_and_find_nan_watch_the_same_walk(request):
    def results():
        w = cg.tensor(3.0, requires_grad=True)
        module = {}
        exec(viz.to_numpy(lambda w: w * w, w=3.0), module)
        huge = cg.tensor(1e-38, requires_grad=True)  # each share is finite, and their sum is not
        with np.errstate(all="ignore"):
            overflows = viz.find_nan(lambda: huge * 3e38 + huge * 3e38)
        explained = viz.explain(w * w, names={"w": w}).gradients["w"]
        return float(explained), float(module["gradients"](3.0)["w"]), bool(overflows)

    assert results() == (6, 6, True)
    request.getfixturevalue("broken_fork")
    assert results() == (3, 3, False)


def test_the_heart_is_short_and_imports_no_op():
    source = inspect.getsource(engine)
    assert len(source.splitlines()) <= 250
    homes = [node.module for node in ast.parse(source).body if getattr(node, "level", 0)]
    assert homes and all(re.match(r"support\.", home) for home in homes)
