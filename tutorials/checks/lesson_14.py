"""Forward mode, recomputation and attention."""

import numpy as np

from ...autograd import creation, tensor
from ...autograd.functional import jacobian, jvp
from ...nn.functional import scaled_dot_product_attention
from ..exercise import close, exercise, numbers, require, require_backward, require_close


@exercise("What is the shape of the Jacobian? One mode finds a column in a pass, the other a row.")
def exercise_1(forward_passes, reverse_passes):
    arm = jacobian(lambda angles: (creation.ones(50, 3, 6) @ angles).flatten(), creation.ones(6))
    rows, columns = numbers(arm).shape
    swapped = close([forward_passes, reverse_passes], [rows, columns])
    require(not swapped, "The two are the wrong way round.")
    require_close(forward_passes, columns, "forward_passes")
    require_close(reverse_passes, rows, "reverse_passes")


@exercise("Follow `Dual`: first the product rule, with `@` for `*`, and then the slope of tanh.")
def exercise_2(layer_tangent):
    rng = np.random.default_rng(0)
    X, W, dX, dW = (rng.normal(0, 0.7, shape) for shape in [(5, 3), (3, 2)] * 2)

    def tangent(*tangents):
        layer, inputs = lambda X, W: (X @ W).tanh(), (tensor(X), tensor(W))
        return jvp(layer, inputs, tuple(map(tensor, tangents)))[1]

    got = layer_tangent(X.copy(), W.copy(), dX.copy(), dW.copy())
    for name, without in [("X", tangent(0 * dX, dW)), ("W", tangent(dX, 0 * dW))]:
        require(not close(got, without), f"The term with the tangent of {name} is missing.")
    require(not close(got, dX @ W + X @ dW), "That is the tangent of `X @ W`, before the tanh.")
    require_close(got, tangent(dX, dW), "The tangent")


@exercise("n/k falls as k grows. The sum is smallest where its two terms are equal.")
def exercise_3(segment_length, memory_in_mb):
    lengths = np.arange(1, 401)
    memory = 50 * (400 / lengths + lengths)
    require_close(segment_length, lengths[memory.argmin()], "segment_length")
    require(not close(memory_in_mb, memory.min() / 2), "Count the kept inputs and one segment too.")
    require_close(memory_in_mb, memory.min(), "memory_in_mb")


@exercise("Get dQ, dK and dV first. Then go back through the three products. X is in all three.")
def exercise_4(forward, backward):
    rng = np.random.default_rng(0)
    X, *Ws = inputs = tuple(rng.normal(0, 0.7, shape) for shape in [(5, 4), (4, 3), (4, 3), (4, 2)])
    Q, K, V = (tensor(X @ W) for W in Ws)
    require_backward(forward, backward, inputs, scaled_dot_product_attention(Q, K, V))
