"""The backward formulas are those of a textbook, for our ops and for a user's."""

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad import nn
from chalkgrad.viz.formulas import forward_formula, local_gradient, text


def leaf(value):
    return cg.tensor(value, requires_grad=True)


def label(out, position=0, **tensors):
    names = {out.node: "y", **{x.node: name for name, x in tensors.items()}}
    return local_gradient(out.node, position, names)


@pytest.mark.parametrize(
    "function, derivative",
    [
        (lambda x: x**2, "2x"),
        (lambda x: x**3, "3x²"),
        (lambda x: x**1, "1"),
        (lambda x: x**-1, "−1/x²"),
        (lambda x: 2**x, "y · log(2)"),
        (lambda x: 1 / x, "−1/x²"),
        (lambda x: x / 4, "1/4"),
        (lambda x: -x, "−1"),
        (lambda x: x * -3, "−3"),
        (cg.sqrt, "1/(2y)"),
        (cg.log, "1/x"),
        (cg.cos, "−sin(x)"),
        (cg.tanh, "1 − y²"),
        (cg.sigmoid, "y · (1 − y)"),
        (cg.relu, "[x > 0]"),
        (cg.floor, "0"),
        (lambda x: nn.functional.leaky_relu(x, 0.1), "[x > 0] + 0.1 · [x ≤ 0]"),
    ],
)
def test_derivatives_of_one_number(function, derivative):
    x = leaf(0.7)
    y = function(x)
    assert label(y, y.node.parents.index(x.node), x=x) == derivative


def test_vectors_are_columns_after_a_matrix_and_rows_before_one():
    W, x = leaf(np.ones((2, 2))), leaf(np.ones(2))
    assert [label(W @ x, at, W=W, x=x) for at in (0, 1)] == ["δ · xᵀ", "Wᵀ · δ"]
    assert [label(x @ W, at, W=W, x=x) for at in (0, 1)] == ["δ · Wᵀ", "xᵀ · δ"]


def test_a_term_for_ties_shows_only_where_there_is_one():
    a, b, c = leaf(1.0), leaf(2.0), leaf(1.0)
    assert label(cg.maximum(a, b), a=a, b=b) == "[a > b]"
    assert label(cg.maximum(a, c), a=a, b=c) == "[a > b] + 1/2 · [a = b]"


def test_formulas_outlive_the_large_arrays():
    W, x = leaf(np.ones((40, 40))), leaf(np.ones((40, 40)))
    y = W @ x
    y.sum().backward()
    assert label(y, W=W, x=x) == "δ · xᵀ"


def test_a_users_op_gets_formulas_from_its_declaration():
    @cg.autograd.op("{a} ** 3 / {scale}")
    def cube(a, *, scale):
        return a**3 / scale

    @cube.gradient("a")
    def _(upstream, a, scale):
        return upstream * 3 * a**2 / scale

    x = leaf(2.0)
    y = cube(x, scale=5)
    assert text(forward_formula(y.node, {x.node: "x"})) == "x³/5"
    assert label(y, x=x) == "3x²/5"


@pytest.mark.parametrize("formula", [None, "{a}²", "{unknown} + 1", "{a", "lambda: {a}", "{0}"])
def test_a_formula_that_cannot_be_read_gives_way_to_the_ops_name(formula):
    @cg.autograd.op(formula)
    def square(a):
        return a * a

    x = leaf(2.0)
    assert text(forward_formula(square(x).node, {x.node: "x"})) == "square(x)"


def test_a_function_class_gets_a_formula():
    class Square(cg.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x * x

        @staticmethod
        def backward(ctx, upstream):
            return upstream * 2 * ctx.saved_tensors[0]

    x = leaf(3.0)
    assert label(Square.apply(x), x=x) == "2x"


def test_a_rule_that_looks_at_a_value_gets_no_formula_rather_than_a_frozen_one():
    @cg.autograd.op("ramp({a})")
    def ramp(a):
        return np.maximum(a, 0)

    @ramp.gradient("a")
    def _(upstream, a):
        return upstream if a > 0 else 0 * upstream

    x = leaf(2.0)
    assert label(ramp(x), x=x) is None


@pytest.mark.parametrize(
    "function, words",
    [
        (lambda x: x.sum(), "δ to every entry"),
        (lambda x: x.mean(), "δ/4 to every entry"),
        (lambda x: x[0], "δ to [0], else 0"),
        (lambda x: nn.functional.max_pool2d(x, 2), "δ to each window's max"),
        (lambda x: x + cg.ones(3, 1, 2, 2), "δ, summed over axis 0"),
        (lambda x: x - cg.ones(3, 5, 2, 2), "δ, summed over axes 0, 1"),
    ],
)
def test_a_rule_that_only_moves_the_gradient_says_where_to(function, words):
    x = leaf([[[[1.0, 2.0], [4.0, 3.0]]]])
    assert label(function(x), x=x) == words
