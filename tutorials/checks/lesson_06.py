"""Finite differences, and finding mistakes."""

import numpy as np

from ...autograd import grad, tensor
from ..exercise import close, exercise, numbers, require, require_backward, require_close


@exercise("For each position, move that entry alone: up by h, then down by h. Work on a copy.")
def exercise_1(numerical_gradient):
    def f(x):
        return np.exp(3 * x).sum() * x.sum()

    for shape in [(3,), (2, 3)]:
        x = np.random.default_rng(0).normal(size=shape)
        t = tensor(x, requires_grad=True)
        (truth,) = grad(f(t), t)
        got = numerical_gradient(f, x)
        require(close(x, t, 1e-12), "It leaves x changed.")
        require_close(got, truth, "The gradient", tolerance=1e-3)
        require(close(got, truth, 1e-7), "It is near, but a central difference would be nearer.")


@exercise(
    "A repeated position is a fork. NumPy's `a[positions] += b` adds only once at each place, so "
    "use a loop, or `np.add.at`."
)
def exercise_2(forward, backward):
    table, positions = np.array([0.3, -1.2, 0.8, 2.1, -0.5]), np.array([3, 0, 3, 1, 3, 0])
    require_backward(forward, backward, (table, positions), table[positions])


@exercise("Work out the right backward pass. For which numbers does each mistake change nothing?")
def exercise_3(x, dout):
    x, dout = numbers(x, "x").item(), numbers(dout, "dout").item()
    require(np.isfinite([x, dout]).all(), "Choose two ordinary numbers.")
    t = tensor(x, dtype=np.float64, requires_grad=True)
    (local,) = grad(t**3, t)
    for mistake, got in [("the local gradient", dout * 3 * x), ("`dout`", abs(dout) * local)]:
        require(not close(got, dout * local), f"The mistake with {mistake} would slip through.")
    require(not close(abs(dout) * 3 * x, dout * local), "There, the two mistakes cancel out.")


@exercise(
    "x is used twice: above the fraction bar, and inside `length`. And `length` is broadcast along "
    "the row, so its gradient is a sum."
)
def exercise_4(forward, backward):
    x = np.random.default_rng(0).normal(size=(4, 3))
    require_backward(forward, backward, (x,), x / np.linalg.norm(x, axis=1, keepdims=True))
