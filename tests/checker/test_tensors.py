"""Functions of Tensors, under our name and under PyTorch's."""

import inspect
import sys

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad import nn
from chalkgrad.checker import gradcheck
from chalkgrad.checker.adapters import pytorch_names as raising


def leaf(*shape, dtype=cg.float32):
    values = np.random.default_rng(sum(shape)).normal(size=shape)
    return cg.tensor(values, dtype=dtype, requires_grad=True)


def cube(slope):
    class Cube(cg.autograd.Function):
        @staticmethod
        def forward(ctx, z):
            ctx.save_for_backward(z)
            return z**3

        @staticmethod
        def backward(ctx, upstream):
            return slope(*ctx.saved_tensors, upstream)

    return Cube


RIGHT = cube(lambda z, upstream: 3 * z**2 * upstream)
WRONG = cube(lambda z, upstream: z**2 * upstream)


@pytest.mark.parametrize(
    ("slope", "fault"),
    [
        (lambda z, upstream: 3 * z**2 * upstream, None),
        (lambda z, upstream: z**2 * upstream, "scale"),
        (lambda z, upstream: 3 * z**2, "upstream-ignored"),
        (lambda z, upstream: 3.0001 * z**2 * upstream, "other"),
        (lambda z, upstream: None, "zero"),
        (lambda z, upstream: (3 * z**2 * upstream).T, "transpose"),
        (lambda z, upstream: (3 * z**2 * upstream).sum(0), "shape"),
    ],
)
def test_a_custom_function(slope, fault):
    for fn in (cube(slope), cube(slope).apply):
        report = gradcheck(fn, leaf(2, 3))
        assert report.fault == fault, str(report)
        assert report.wrong_names == (("z",) if fault else ())


def test_a_float32_model_is_checked_whole_and_left_as_it_was():
    model = nn.Sequential(
        nn.Linear(3, 4), nn.BatchNorm1d(4), nn.ReLU(), nn.Dropout(), nn.Linear(4, 2)
    )
    x, y = leaf(6, 3).detach(), cg.tensor([0, 1, 1, 0, 1, 0])

    def loss():
        return nn.functional.cross_entropy(model(x), y)

    def state():
        tensors = [*model.state_dict().values(), *(p.grad for p in model.parameters())]
        return [(t.dtype, t.tolist()) for t in tensors], np.asarray(cg.get_rng_state()).tolist()

    loss().backward()
    before = state()
    for report in (gradcheck(loss), gradcheck(lambda *_: loss(), model.parameters())):
        assert report.ok, str(report)
        assert len(report.right) == 6
        assert "the gradient of model.0.weight" in report.right
    assert state() == before


def test_the_layer_before_a_wrong_function_is_named():
    first, last = nn.Linear(3, 4), nn.Linear(4, 2)
    for fn in (
        lambda x: last(WRONG.apply(first(x))),
        lambda x: (last, last(WRONG.apply(first(x)))),
    ):
        report = gradcheck(fn, leaf(5, 3))
        assert (report.layer, report.wrong_inputs) == ("first", (0,))


def test_code_that_insists_on_float32():
    w = leaf(3, 2)
    assert gradcheck(lambda x: (x.float() @ w).tanh(), leaf(4, 3))
    assert gradcheck(lambda x: WRONG.apply(x.float() @ w), leaf(4, 3)).fault == "scale"


def test_an_input_may_be_changed_in_place_or_given_twice():
    x = leaf(4)
    before = x.tolist()
    assert gradcheck(lambda a, b: a.mul_(2) * b, (x, x))
    assert x.tolist() == before
    assert x.grad is None


def test_several_outputs_and_other_arguments():
    assert gradcheck(lambda x, options: x.max(options["dim"]), (leaf(3, 4), {"dim": 1}))


def test_it_works_under_no_grad_and_on_tensors_that_need_no_gradient():
    with cg.no_grad():
        assert gradcheck(WRONG, leaf(3).detach()).fault == "scale"


def test_a_broken_graph_is_a_zero_gradient():
    assert gradcheck(lambda x: x.detach() * 2, leaf(3)).fault == "zero"


def test_nothing_to_check_raises():
    with pytest.raises(cg.InputError, match="check_backward"):
        gradcheck(np.tanh, np.ones(3))


def test_pytorchs_spelling_raises_with_the_report():
    x = leaf(2, 3, dtype=cg.float64)
    assert raising.gradcheck(RIGHT.apply, (x,)) is True
    assert raising.gradcheck(WRONG.apply, (x,), raise_exception=False) is False
    with pytest.raises(RuntimeError) as error:
        raising.gradcheck(WRONG.apply, (x,))
    assert str(error.value) == str(gradcheck(WRONG.apply, (x,)))


def test_tolerances_that_are_asked_for_decide():
    x = leaf(2, 3, dtype=cg.float64)
    nearly = cube(lambda z, upstream: 3.01 * z**2 * upstream).apply
    assert raising.gradcheck(nearly, x, rtol=0.01)
    assert not raising.gradcheck(nearly, x, atol=1e-4, raise_exception=False)
    with pytest.raises(raising.GradcheckError, match="tolerance that was asked for"):
        raising.gradcheck(RIGHT.apply, x, eps=0.5)


def test_an_unsupported_argument_raises():
    with pytest.raises(cg.InputError, match="check_forward_ad"):
        raising.gradcheck(RIGHT.apply, leaf(2), check_forward_ad=True)


def test_second_derivatives():
    x = leaf(2, 3)
    first_only = cube(lambda z, upstream: 3 * z.detach() ** 2 * upstream).apply
    assert raising.gradgradcheck(RIGHT.apply, x)
    assert raising.gradgradcheck(lambda a, b: (a @ b.T, a.sum()), (x, leaf(4, 3)))
    assert raising.gradgradcheck(RIGHT.apply, x, [cg.ones(2, 3)])
    assert raising.gradcheck(first_only, x)
    assert not raising.gradgradcheck(first_only, x, raise_exception=False)


@pytest.mark.parametrize("name", ["gradcheck", "gradgradcheck"])
def test_the_signatures_are_pytorchs(torch, name):
    def outline(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    assert outline(getattr(raising, name)) == outline(getattr(torch.autograd, name))


@pytest.mark.parametrize("option", ["check_grad_dtypes", "gen_non_contig_grad_outputs"])
def test_a_check_that_is_not_made_cannot_be_asked_for(option):
    with pytest.raises(ValueError, match=option):
        raising.gradgradcheck(cg.tanh, cg.ones(2, requires_grad=True), **{option: True})


def test_our_tensors_stay_ours_where_import_torch_gives_chalkgrad(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", cg)
    assert cg.gradcheck(lambda x: x * x.detach(), leaf(2, 3)).fault == "scale"
