"""Derivatives and the chain rule."""

from ...autograd import tensor
from ..exercise import close, exercise, require, require_close


@exercise("Compute u first. A local gradient is taken at the value that goes into its own step.")
def exercise_1(du_dx, dL_du, dL_dx):
    x = tensor(0.5, requires_grad=True)
    u = 2 * x + 1
    (u**3).backward()
    require_close(du_dx, x.grad / u.grad, "du_dx")
    require_close(dL_du, u.grad, "dL_du")
    require(not close(dL_dx, du_dx + dL_du), "Along a chain, local gradients do not add.")
    require_close(dL_dx, x.grad, "dL_dx")


@exercise("Write dL/dv, dv/du and du/dx on three lines. The exponential is its own derivative.")
def exercise_2(bell_derivative):
    for value in (0.7, -1.3, 2.1):
        x = tensor(value, requires_grad=True)
        (-(x**2) / 2).exp().backward()
        got = bell_derivative(value)
        require(not close(got, -x.grad), "The size is right, but the sign is not.")
        require_close(got, x.grad, f"bell_derivative({value})")


@exercise("Follow the lesson's loop: a tensor with `requires_grad=True`, forward, backward, step.")
def exercise_3(descend):
    for f, start, rate in [(lambda x: (x - 3) ** 2, 1.0, 0.1), (lambda x: x**3 + x, -0.5, 0.3)]:
        x = tensor(start, requires_grad=True)
        f(x).backward()
        got = descend(f, start, rate)
        require(not close(got, x + rate * x.grad), "That step goes uphill.")
        require_close(got, x - rate * x.grad, "The new x")
