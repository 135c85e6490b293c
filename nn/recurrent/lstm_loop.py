"""The LSTM's loop over time, made quick. A first reading can skip it: `gates.py` has the cell.

A step's time goes mostly into calling NumPy, so this makes few calls, each into an array that is
already there: a NumPy function's last argument says which. One tanh serves all four gates, since
sigmoid(s) = 1/2 + tanh(s/2) / 2. A step's values lie in the order c, i, f, g, o, so that one
product of (c, i) with (f, g) gives both terms of the new c.
"""

from functools import partial
from itertools import repeat

import numpy as np
from numpy import add, multiply, tanh

from ...autograd import Array, mode
from ...autograd.kernels.images.taps import bands
from .gates import lstm_local_gradients
from .through_time import Gradients, WayBack, by_gate

BAND = 2**15  # going back, local gradients are found for this many entries at once, in the cache


def lstm_loop(
    from_x: Array, history: Array, w_hh: Array, b_hh: None, h: Array, c: Array
) -> WayBack:
    """Fill `history` with each h, then the last c. `from_x` has both biases, and is overwritten."""
    steps, (batch, size) = len(from_x), c.shape
    scores, scale = np.empty((2, 4, batch, size), c.dtype)
    scale[:], scale[2] = 0.5, 1  # only g is a tanh
    shift, terms = 1 - scale, scores[:2]
    kept, learned = terms

    if batch == 1:  # one row holds the gates in the same order as `scores`
        product, weights, from_h = np.ndarray.dot, w_hh.T, scores.reshape(1, -1)
    else:  # gate by gate
        product, weights, from_h = np.matmul, w_hh.reshape(4, size, size).mT, scores
    is_long = steps * batch >= 64
    if is_long:  # it pays to halve the scores ahead, and to order the weights as BLAS reads them
        halves = scale[:, 0].reshape(-1)
        from_x *= halves
        weights = weights.copy()
        weights *= halves if batch == 1 else halves.reshape(4, 1, size)

    # Each step's c, i, f, g, o and tanh(new c). With no way back to prepare, one place serves all.
    values = np.empty((steps + 1 if mode.recording else 1, 6, batch, size), c.dtype)
    values[0, 0] = c
    parts = values[:, 1:5], values[:, :2], values[:, 2:4], values[:, 4], values[:, 5]
    if mode.recording:
        places = zip(*parts, values[1:, 0])
    else:
        places = repeat([part[0] for part in (*parts, values[:, 0])])

    for x_part, new_h, (gates, c_i, f_g, o, tanh_c, c) in zip(by_gate(from_x, 4), history, places):
        product(h, weights, from_h)
        scores += x_part
        if not is_long:
            scores *= scale
        tanh(scores, gates)
        gates *= scale
        gates += shift
        multiply(c_i, f_g, terms)
        tanh(add(kept, learned, c), tanh_c)
        h = multiply(o, tanh_c, new_h)
    history[-1] = c
    return partial(_go_back, values[:-1], w_hh)


def _go_back(values: Array, w_hh: Array, upstream: Array) -> Gradients:
    """From the last step to the first. `upstream` is the gradient of each h, then of the last c."""
    steps, _, batch, size = values.shape
    d_scores = np.empty((steps, batch, 4 * size), values.dtype)
    shares = np.empty((4, batch, size), values.dtype)
    d_i, d_f, d_g, d_o = shares
    dh, dc = np.zeros_like(d_i), upstream[-1].copy()

    for band in reversed(bands(steps, BAND // (batch * size or 1))):
        now = slice(band.start, band.stop)
        c, i, f, g, o, tanh_c = values[now].swapaxes(0, 1)
        local = lstm_local_gradients(i, f, g, o, c, tanh_c)
        each_step = upstream[now], *local, f, by_gate(d_scores[now], 4), d_scores[now]
        for d_output, by_i, by_f, by_g, by_o, h_by_c, forget, d_gates, d_row in zip(
            *[array[::-1] for array in each_step]
        ):
            dh += d_output  # h is used twice: as this step's output, and by the next step
            dc += dh * h_by_c  # and so is the memory: by h, and by the next step
            multiply(dc, by_i, d_i)
            multiply(dc, by_f, d_f)
            multiply(dc, by_g, d_g)
            multiply(dh, by_o, d_o)
            d_gates[...] = shares
            dc *= forget  # only the forget gate shrinks the memory's gradient
            d_row.dot(w_hh, dh)
    return d_scores, d_scores, [dh, dc]
