"""A large graph is told in a few parts, with the right gradients."""

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad import nn, viz


def is_short(steps):
    return len(steps) <= 52 and steps.text.count("\n") < 350


def test_a_resnet_is_told_block_by_block():
    model = nn.models.resnet20()
    loss = model(cg.randn(2, 3, 8, 8)).square().sum()
    steps = viz.explain(loss)
    assert is_short(steps) and "Back through layer2.1 (BasicBlock)" in steps.text
    assert all(parameter.grad is None for parameter in model.parameters())
    loss.backward()
    for name, parameter in model.named_parameters():
        np.testing.assert_allclose(steps.gradients[name], parameter.grad.numpy(), 1e-4, 1e-6)
    assert "explain before it" in " ".join(viz.explain(loss).text.split())


def test_a_long_chain_is_told_in_stretches():
    h = x = cg.tensor(1.0, dtype=cg.float64, requires_grad=True)
    for _ in range(10_000):
        h = h * 1.0001 + 0.1
    steps = viz.explain(h, names={"x": x})
    assert is_short(steps) and "20,000 ops" in steps.text
    found = [step.gradient for step in steps if step.kind == "backward"]
    assert found == pytest.approx([1.0001 ** (1250 * k) for k in range(1, 9)])


def test_the_calls_of_one_module_are_told_once():
    cell, h = nn.RNNCell(2, 3), None
    for x in cg.randn(100, 1, 2):
        h = cell(x, h)
    steps = viz.explain(h.sum())
    assert is_short(steps) and "cell (RNNCell), called 100 times" in steps.text


def test_an_opened_lstm_names_its_gates_and_is_told_through_time():
    lstm = nn.LSTM(2, 3)
    short = viz.explain(lstm(cg.randn(1, 1, 2))[0].sum(), open=True)
    assert {"i", "f", "g", "o"} <= {step.name for step in short.forward}
    long = viz.explain(lstm(cg.randn(40, 1, 2))[0][-1].sum(), open=True)
    assert is_short(long) and long.backward.text.count("lstm: ops") >= 6


def test_the_middle_of_a_very_deep_model_is_one_part():
    model = nn.MLP([2] * 200)
    steps = viz.explain(model(cg.ones(1, 2)).sum())
    assert is_short(steps) and "386 more modules" in steps.text


def test_one_op_with_many_inputs_does_not_flood():
    xs = [cg.tensor(1.0, requires_grad=True) for _ in range(2000)]
    steps = viz.explain(cg.stack(xs).sum())
    assert is_short(steps) and len(steps.text) < 3000


def test_the_limit_that_a_summary_suggests_tells_each_op():
    h = cg.tensor(0.5, requires_grad=True)
    for _ in range(70):
        h = h.tanh()
    assert "limit=70 tells" in " ".join(viz.explain(h).text.split())
    assert len(viz.explain(h, limit=70).forward) == 71
