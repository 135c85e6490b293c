"""Your own op, second derivatives, and PyTorch."""

import numpy as np

from ...autograd import grad, tensor
from ...checker import gradcheck
from ...nn.functional import silu
from ..exercise import close, exercise, numbers, require, require_close, require_pass


def _random_leaves(*shape):
    draws = np.random.default_rng(0).normal(size=shape)
    return tuple(tensor(values, requires_grad=True) for values in draws)


@exercise("The slope for a is eᵃ / (eᵃ + eᵇ). Write the denominator with `out`, and then simplify.")
def exercise_1(smooth_max):
    a, b = _random_leaves(2, 5)
    expected = np.logaddexp(numbers(a), numbers(b))
    require_close(smooth_max(a, b), expected, "The forward's output")
    require_pass(gradcheck(smooth_max, (a, b)))

    far = [tensor(x, requires_grad=True) for x in ([1000.0, 0.0, -1000.0], [0.0, 1000.0, -1000.0])]
    with np.errstate(all="ignore"):
        slopes = numbers(grad(smooth_max(*far).sum(), far))
    require(close(slopes.sum(0), np.ones(3), 1e-3), "The rules overflow at inputs such as 1000.")

    def first_derivatives(a, b):
        return grad(smooth_max(a, b).sum(), (a, b), create_graph=True)

    require_pass(gradcheck(first_derivatives, (a, b)), "The second derivatives are not right.")


@exercise("Call `cg.autograd.grad` twice. The first call needs `create_graph=True`.")
def exercise_2(newton):
    h = 1e-4
    for f, x in [(lambda x: x**4 + x, 1.5), (lambda x: np.exp(x) + x**2, -0.5)]:
        slope = (f(x + h) - f(x - h)) / (2 * h)
        curvature = (f(x + h) - 2 * f(x) + f(x - h)) / h**2
        got = newton(f, x)
        require(not close(got, x - f(x) / slope, 1e-4), "That seeks a zero of f, not of its slope.")
        require_close(got, x - slope / curvature, "The new x", tolerance=1e-4)


@exercise("Get the gradient of `loss(w)` with `create_graph=True`. Then go back from `g @ v`.")
def exercise_3(hessian_times):
    def loss(w):
        return (w[1:] * w[:-1]).tanh().sum()

    # The small case comes first, and the large one only if that took few passes.
    for size in (50, 100_000):
        w, v = _random_leaves(2, size)
        v, h, passes = v.detach(), 1e-5, []
        ahead, behind = (grad(loss(w + step * v), w)[0] for step in (h, -h))

        def counted_loss(w, passes=passes):
            w = w.clone()
            if w.requires_grad:
                w.register_hook(passes.append)
            return loss(w)

        got = hessian_times(counted_loss, w, v)
        require(not isinstance(got, tuple), "`grad` returns a tuple. Take the gradient out of it.")
        require_close(got, (ahead - behind) / (2 * h), "The product")
        require(len(passes) < 10, f"That took {len(passes)} backward passes. Do not build H.")


@exercise("`(x,) = ctx.saved_tensors` gives x back. It is used twice: that is the product rule.")
def exercise_4(SiLU):
    (x,) = _random_leaves(1, 3, 4)
    require_close(SiLU.apply(x), silu(x), "The forward's output")
    require_pass(gradcheck(SiLU.apply, x))
