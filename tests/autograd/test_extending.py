"""Users' own ops, by `@op` and by `autograd.Function`; and `autograd.functional`."""

import weakref

import numpy as np
import pytest

import chalkgrad as cg


def point(T, *shape, seed=0):
    return T.tensor(np.random.default_rng(seed).normal(size=shape), requires_grad=True)


def flat(nested):
    if isinstance(nested, tuple):
        return [array for part in nested for array in flat(part)]
    return [nested.detach().numpy()]


def test_an_op_gets_broadcasting_and_higher_derivatives_from_the_engine():
    @cg.autograd.op("{k} * {a} * {b} ** 2")
    def scaled(a, b, *, k=3):
        return k * a * b**2

    scaled.gradient("a")(lambda upstream, b, k: upstream * k * b**2)
    scaled.gradient("b")(lambda upstream, a, b, k: upstream * 2 * k * a * b)
    a, b = cg.tensor([1.0, 2.0]), cg.tensor(5.0)
    assert cg.autograd.functional.hessian(lambda b: scaled(a, b).sum(), b) == 2 * 3 * (1 + 2)


@pytest.mark.parametrize(
    ("rule", "mend"),
    [
        (None, "gradient\\("),
        (lambda upstream: None, "return"),
        (lambda upstream: upstream, "transp"),
    ],
)
def test_a_faulty_rule_is_named(rule, mend):
    @cg.autograd.op()
    def swap(a):
        return a.T

    if rule:
        swap.gradient("a")(rule)
    with pytest.raises(cg.GradientError, match=mend):
        swap(point(cg, 2, 3)).sum().backward()


def test_a_rule_may_only_ask_for_what_the_op_has():
    with pytest.raises(cg.InputError, match="'a', 'out'"):
        cg.autograd.op()(lambda a: a).gradient("a")(lambda upstream, x: x)


def two_outputs(T):
    class Both(T.autograd.Function):
        @staticmethod
        def forward(ctx, x, scale, y):
            grown = (x * scale).exp()
            ctx.scale = scale
            ctx.save_for_backward(x, y, grown)
            return grown, x.argmax(), (x * y).sum()

        @staticmethod
        def backward(ctx, d_grown, d_position, d_sum):
            x, y, grown = ctx.saved_tensors
            return d_grown * grown * ctx.scale + d_sum * y, None, d_sum * x

    x, y = point(T, 3), point(T, 3, seed=1)
    grown, position, total = Both.apply(x, 0.5, y)
    first = T.autograd.grad(grown.sum() * total, [x, y], create_graph=True)
    (first[0] * first[1]).sum().backward()
    return (grown, position, total, *first, x.grad, y.grad)


def test_a_function_with_several_outputs_matches_pytorch_to_second_order(torch):
    for got, expected in zip(flat(two_outputs(cg)), flat(two_outputs(torch)), strict=True):
        np.testing.assert_allclose(got, expected, strict=True)


class Reverse(cg.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x > 0)
        return x.view_as(x)

    @staticmethod
    def backward(ctx, upstream):
        upstream[ctx.saved_tensors[0]] *= -1
        return upstream


def test_a_function_may_write_its_upstream_and_frees_what_it_saved():
    x = cg.ones(2000, requires_grad=True)
    y = Reverse.apply(x)
    saved, loss = weakref.ref(y.grad_fn.values[2]), (y + 3 * x).sum()
    loss.backward()
    assert x.grad.mean() == 2 and saved() is None


def test_a_function_must_return_a_gradient_for_each_argument():
    class Short(cg.autograd.Function):
        forward = staticmethod(lambda ctx, a, b: a * b)
        backward = staticmethod(lambda ctx, upstream: upstream)

    with pytest.raises(cg.GradientError, match="returned 1 gradients, but forward took 2"):
        Short.apply(point(cg), point(cg)).backward()


@pytest.mark.parametrize("name", ["jacobian", "vjp", "jvp", "hessian", "hvp", "vhp"])
@pytest.mark.parametrize("create_graph", [False, True])
def test_functional_matches_pytorch(torch, name, create_graph):
    def results(T):
        xs = point(T, 2, 3), point(T, 3, seed=1), point(T, 1, seed=2)  # the last is not used
        vs = tuple(point(T, *x.shape, seed=3) for x in xs)
        function, arguments = getattr(T.autograd.functional, name), {"create_graph": create_graph}
        if "h" in name:
            vector = () if name == "hessian" else (vs,)
            return function(lambda a, b, c: (a @ b).sin().sum(), xs, *vector, **arguments)
        vector = {"jacobian": (), "jvp": (vs,), "vjp": (vs[:2],)}[name]
        return function(lambda a, b, c: ((a * b).tanh(), b**2), xs, *vector, **arguments)

    for got, expected in zip(flat(results(cg)), flat(results(torch)), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-12, strict=True)


def test_a_joint_rule_may_not_leave_an_input_out():
    product = cg.autograd.op()(lambda a, b: a * b)
    product.gradients(lambda upstream, b: [upstream * b])
    with pytest.raises(cg.GradientError, match="for each input"):
        product(point(cg), point(cg)).backward()
