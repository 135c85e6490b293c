"""`find_nan` and `summary`."""

import math

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad import nn, viz


def leaf(*values):
    return cg.tensor(values, requires_grad=True)


@pytest.mark.parametrize(
    ("fn", "op", "phase", "cause"),
    [
        (lambda x: x.log().sum(), "log", "forward", "log of zero"),
        (lambda x: (x - 2).log().sum(), "log", "forward", "log of a negative"),
        (lambda x: (x * 200).softmax(0).log().sum(), "log", "forward", "use log_softmax"),
        (lambda x: (x * 99).exp().sum() / (x * 99).exp().sum(), "exp", "forward", "overflow"),
        (lambda x: (x * 1e30 * 1e30).sum(), "mul", "forward", "overflow"),
        (lambda x: (1 / x).sum(), "div", "forward", "division by zero"),
        (lambda x: (x / x).sum(), "div", "forward", "0 / 0"),
        (lambda x: (x - 1).sqrt().sum(), "sqrt", "forward", "negative"),
        (lambda x: ((x - 1) ** 0.5).sum(), "pow", "forward", "fractional power"),
        (lambda x: x.acos().sum(), "acos", "forward", "outside [-1, 1]"),
        (lambda x: x[x > 9].mean(), "mean", "forward", "no entries"),
        (lambda x: x[:1].std(), "std", "forward", "single entry"),
        (lambda x: x.masked_fill(x > -1, -math.inf).softmax(0)[0], "softmax", "forward", "all −∞"),
        (lambda x: (x * cg.tensor([1, math.nan, 1])).sum(), "mul", "forward", "with the data"),
        (lambda x: x.sqrt().sum(), "sqrt", "backward", "infinitely steep"),
        (lambda x: x.sqrt().sum().backward(), "sqrt", "backward", "infinitely steep"),
        (lambda x: x.log().sum().item(), "log", "forward", "log of zero"),
        (lambda x: cg.where(x > 0, x.log(), 0).sum(), "log", "forward", "untaken branch"),
        (lambda x: cg.where(x > 0, 2 * x.sqrt(), 0).sum(), "sqrt", "backward", "untaken branch"),
        (lambda x: (x * 1e-30 * 1e30 * 1e30).sum(), "mul", "backward", "overflow"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_first_op_and_its_cause(fn, op, phase, cause):
    x = leaf(0.0, 1.0, 4.0)
    report = viz.find_nan(lambda: fn(x))
    assert (report.op, report.phase, report.harmless) == (op, phase, False)
    assert cause in report.cause


def test_the_report_has_the_users_line_and_names():
    def loss():
        logs = p.log()
        return -logs.mean()

    p = cg.ones(50, 50)
    p[3, 7] = 0
    p.requires_grad_()
    report = viz.find_nan(loss)
    assert report.line.text == "logs = p.log()"
    assert report.line.number == loss.__code__.co_firstlineno + 1
    assert "logs = log(p)" in str(report)
    assert "p (50, 50): 0 at [3, 7]" in str(report)
    assert report.inputs["p"].shape == (50, 50)
    assert p.grad is None


def test_a_mask_of_infinities_is_no_fault():
    x = leaf(0.0, 1.0, 4.0)
    assert not viz.find_nan(lambda: x.masked_fill(x > 2, -math.inf).softmax(0)[0])
    assert viz.find_nan(lambda: x.masked_fill(x > 2, -math.inf).softmax(0).log().sum()).op == "log"


def test_what_does_harm_comes_before_what_does_not():
    x = leaf(-1.0, 2.0)
    assert viz.find_nan(lambda: cg.where(x > 0, x.log(), 0).sum()).harmless
    assert viz.find_nan(lambda: cg.where(x > 0, x.log(), 0).sum() / (x[0] + 1)).op == "div"


def test_a_spoilt_parameter_is_named_with_its_module():
    model = nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.Linear(2, 1))
    model[2].weight.data[0, 0] = math.nan
    report = viz.find_nan(lambda: model(cg.ones(1, 2)).sum())
    assert "2.weight already held NaN" in str(report)
    assert "(Linear)" in str(report)


def test_a_clean_run_says_what_was_checked():
    assert "no backward pass" in str(viz.find_nan(lambda: cg.ones(2).sum()))
    assert "ran no op" in str(viz.find_nan(lambda: None))
    with pytest.raises(cg.InputError, match="lambda"):
        viz.find_nan(cg.ones(1))


def convnet():
    block = nn.Sequential(nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.MaxPool2d(2))
    return nn.Sequential(block, nn.Flatten(), nn.Linear(36, 10))


def test_summary_counts_and_changes_nothing():
    model = convnet()
    model[2].requires_grad_(False).eval()
    table = viz.summary(model, np.ones((2, 1, 8, 8)))
    rows = {row.name: (row.shapes, row.parameters) for row in table.layers}
    assert rows["0.0"] == ([(2, 4, 6, 6)], 40)
    assert rows["2"] == ([(2, 10)], 370)
    assert "418 parameters, 48 trainable" in str(table)
    assert model.training and not model[2].training
    assert not model[0][1].running_mean.any()


def test_summary_folds_to_a_depth():
    table = viz.summary(convnet(), (1, 1, 8, 8), depth=1)
    assert [row.parameters for row in table.layers] == [0, 48, 0, 370]


def test_summary_of_repeats_tuples_and_idle_layers():
    class Odd(nn.Module):
        def __init__(self):
            super().__init__()
            self.cell = nn.LSTMCell(2, 3)
            self.add_module("<b>", nn.Linear(3, 1))

        def forward(self, x, steps):
            return [self.cell(x) for _ in range(steps)][-1]

    table = viz.summary(Odd(), (5, 2), 7)
    assert "LSTMCell × 7  (5, 3), (5, 3)" in str(table)
    assert "not run" in str(table)
    assert table.parameters == 4 * 3 * (2 + 3 + 2) + 4
    assert "<b>" not in table._repr_html_()


def test_summary_says_where_shapes_stopped_fitting():
    with pytest.raises(cg.ShapeError, match=r"1 gave \(1, 64\). It failed in 2"):
        viz.summary(convnet(), (1, 1, 10, 10))


def test_find_nan_puts_back_what_a_training_step_changed():
    model = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
    optimizer = cg.optim.SGD(model.parameters(), lr=0.1)
    before = {name: x.tolist() for name, x in model.state_dict().items()}

    def step(x):
        (model(x) - 1).square().sum().backward()
        optimizer.step()

    assert not viz.find_nan(step, cg.tensor([[1.0, 2.0], [3.0, 5.0]]))
    assert {name: x.tolist() for name, x in model.state_dict().items()} == before
    assert all(x.grad is None for x in model.parameters())
