"""The LSTM's loop over time, made quick. A first reading can skip it: `gates.py` has the cell.

A step's time goes mostly into calling NumPy, so this makes few calls, each into an array that is
already there: a NumPy function's last argument says which. One tanh serves all four gates, since
sigmoid(s) = 1/2 + tanh(s/2) / 2. Going back, the local gradients of all the steps are found at
once, and the loop only multiplies by them.
"""

from functools import partial

import numpy as np

from ...autograd.graph import Array
from .through_time import Gradients, WayBack, by_gate


def lstm_loop(
    from_x: Array, history: Array, w_hh: Array, b_hh: None, h: Array, c: Array
) -> WayBack:
    """Fill `history` with each h, then the last c. `from_x` has both biases, and is overwritten."""
    steps, (batch, size) = len(from_x), c.shape
    gates = from_x.reshape(steps, 4, batch, size)  # a step's gates take the place of its input
    memory = np.empty((steps + 1, batch, size), c.dtype)
    memory[0] = c
    scores, scale = np.empty((2, 4, batch, size), c.dtype)
    scale[:], scale[2] = 0.5, 1  # only g is a tanh
    shift, spare = 1 - scale, scores[0]

    product, weights, from_h = np.matmul, w_hh.reshape(4, size, size).mT, scores  # gate by gate
    if batch == 1:  # then one row holds the gates in that same order
        product, weights, from_h = np.ndarray.dot, w_hh.T, scores.reshape(1, -1)
    if steps * batch >= 64:  # it pays to have the weights in the order that the product reads them
        weights = weights.copy()

    for x_part, all_four, i, f, g, o, new_h, new_c in zip(
        by_gate(from_x, 4), gates, *gates.swapaxes(0, 1), history, memory[1:]
    ):
        product(h, weights, from_h)
        scores += x_part
        scores *= scale
        np.tanh(scores, all_four)
        all_four *= scale
        all_four += shift
        c = np.multiply(f, c, new_c)
        c += np.multiply(i, g, spare)
        h = np.tanh(c, new_h)
        h *= o
    history[-1] = c
    return partial(_go_back, gates, memory, w_hh)


def _go_back(gates: Array, memory: Array, w_hh: Array, upstream: Array) -> Gradients:
    """From the last step to the first. `upstream` is the gradient of each h, then of the last c."""
    steps, _, batch, size = gates.shape
    by_scores, h_by_c = _local_gradients(gates, memory)
    d_scores = by_scores.reshape(steps, batch, 4 * size)  # again, each step's takes the old place
    arrived = np.empty_like(gates[0])
    at_i_f_g, at_o = arrived[:3], arrived[3]
    dh, dc = np.zeros_like(memory[0]), upstream[-1].copy()

    each_step = upstream[:-1], h_by_c, gates[:, 1], by_scores, by_gate(d_scores, 4), d_scores
    for d_output, through_h, f, local, d_gates, d_row in zip(*[a[::-1] for a in each_step]):
        dh += d_output  # h is used twice: as this step's output, and by the next step
        dc += dh * through_h  # and so is the memory: by h, and by the next step
        at_i_f_g[...], at_o[...] = dc, dh
        arrived *= local
        d_gates[...] = arrived
        dc *= f  # only the forget gate shrinks the memory's gradient
        d_row.dot(w_hh, dh)
    return d_scores, d_scores, [dh, dc]


def _local_gradients(gates: Array, memory: Array) -> tuple[Array, Array]:
    """At each step: of c by the scores of i, f and g, and of h by that of o; and of h by c."""
    (i, _, g, o), tanh_c = gates.swapaxes(0, 1), np.tanh(memory[1:])
    by_scores = 1 - gates
    by_scores *= gates  # a sigmoid's slope
    by_i, by_f, by_g, by_o = by_scores.swapaxes(0, 1)
    by_i *= g
    by_f *= memory[:-1]
    np.multiply(1 - g * g, i, by_g)
    by_o *= tanh_c
    return by_scores, (1 - tanh_c * tanh_c) * o
