"""Recurrent networks and the LSTM."""

import numpy as np

from ...autograd import tensor
from ...checker import check_backward
from ..exercise import (
    close,
    exercise,
    numbers,
    require,
    require_backward,
    require_close,
    require_pass,
)


@exercise("Run it forward first. Each step's share of dL/dw is its upstream times the h before it.")
def exercise_1(dL_dh0, dL_dw):
    w = tensor(2.0, requires_grad=True)
    states = [tensor(1.0, requires_grad=True)]
    for _ in range(3):
        states.append(w * states[-1] + 1)
    states[-1].backward()
    require_close(dL_dh0, states[0].grad, "dL_dh0")
    require(not close(dL_dw, states[-2]), "That is the last step's share alone.")
    require_close(dL_dw, w.grad, "dL_dw")


@exercise(
    "Loop over t in reverse. Take dh back through the tanh, add this step's shares to dWx and dWh, "
    "fill in `dxs[t]`, and replace dh by the gradient of `hs[t]`."
)
def exercise_2(rnn_forward, rnn_backward):
    rng = np.random.default_rng(0)
    xs, Wx, Wh = (rng.normal(0, 0.6, shape) for shape in [(5, 2, 3), (3, 4), (4, 4)])
    h = np.zeros((2, 4))
    for x in xs:
        h = np.tanh(x @ Wx + h @ Wh)
    require_backward(rnn_forward, rnn_backward, (xs, Wx, Wh), h)


@exercise("new_c is a fork: it is an output, and it feeds new_h. Add up its gradient first.")
def exercise_3(cell_forward, cell_backward):
    c, i, f, g, o = inputs = tuple(np.random.default_rng(0).uniform(0.1, 0.9, size=(5, 2, 3)))
    new_c = f * c + i * g
    require_close(cell_forward(*inputs)[:2], [o * np.tanh(new_c), new_c], "The forward's output")
    require_pass(check_backward(cell_forward, cell_backward, inputs, wrt=(0, 1, 2, 3, 4)))


@exercise("Add up the squares in all the arrays, and take the root. Scale them all by one factor.")
def exercise_4(clip):
    def clipped(gradients, max_norm):
        result = clip([gradient.copy() for gradient in gradients], max_norm)
        require(result is not None, "The function returned None. Is a `return` missing?")
        shapes = [np.shape(gradient) for gradient in result]
        require(shapes == [g.shape for g in gradients], "Each array should keep its shape.")
        return np.concatenate([numbers(gradient).ravel() for gradient in result])

    gradients = [np.array([[3.0, -4.0], [0.5, 1.0]]), np.array([12.0, -0.1, 2.0])]
    whole = np.concatenate([gradient.ravel() for gradient in gradients])
    require(close(clipped(gradients, 100.0), whole), "A short gradient should stay as it is.")
    short = clipped(gradients, 2.0)
    length = np.linalg.norm(short)
    require(close(short * np.linalg.norm(whole), whole * length), "The direction has changed.")
    require(close(length, 2.0), f"With max_norm = 2, the result has the length {length:.3g}.")
