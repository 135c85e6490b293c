"""Elman's recurrent layer: one layer that is fed its own last output."""

import numpy as np

from ...engine import op
from ...support.arrays import Array
from ..choices import gate, relu
from ..linear import linear
from ..shapes import stack
from .through_time import (
    WEIGHTS,
    Needs,
    StepGradients,
    in_time_order,
    input_gradients,
    through_time,
)


@op("rnn_cell({x}, {h}, " + WEIGHTS + ")", fused=True)
def rnn_cell(
    x: Array, h: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array, *, nonlinearity: str
) -> Array:
    """One step of a plain recurrent layer, which gives the new h."""
    scores = linear(x, w_ih, b_ih) + linear(h, w_hh, b_hh)
    return np.tanh(scores) if nonlinearity == "tanh" else relu(scores)


@op("rnn({x}, {h}, " + WEIGHTS + ")", fused=True)
def rnn(
    x: Array, h: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array, *, nonlinearity: str
) -> Array:
    """A plain recurrent layer reads a sequence, and gives the h of each step."""
    outputs = []
    for x_t in x:
        h = rnn_cell(x_t, h, w_ih, w_hh, b_ih, b_hh, nonlinearity=nonlinearity)
        outputs.append(h)
    return stack(*outputs, axis=0)


def rnn_backward(
    upstream: Array, out: Array, w_hh: Array, dh: Array, nonlinearity: str
) -> StepGradients:
    """Go back through some steps. `dh` is what the later steps sent to the last h."""
    local = 1 - out * out if nonlinearity == "tanh" else out > 0
    d_scores = []
    for t in reversed(range(len(out))):
        dh = upstream[t] + dh  # h is used twice: as this step's output, and by the next step
        d_scores.append(dh * local[t] if nonlinearity == "tanh" else gate(dh, local[t]))
        dh = d_scores[-1] @ w_hh
    rows = in_time_order(d_scores)
    return rows, rows, [dh]


@rnn_cell.gradients
def _(
    upstream: Array,
    x: Array,
    h: Array,
    w_ih: Array,
    w_hh: Array,
    out: Array,
    nonlinearity: str,
    needs: Needs,
) -> list[Array]:
    found = rnn_backward(upstream[None], out[None], w_hh, 0, nonlinearity)  # a sequence of one step
    return input_gradients(found, x, h, w_ih, needs)


@rnn.gradients
def _(
    upstream: Array,
    x: Array,
    h: Array,
    w_ih: Array,
    w_hh: Array,
    out: Array,
    nonlinearity: str,
    needs: Needs,
) -> list[Array]:
    def go_back(piece: slice, before: Array, dh: Array) -> StepGradients:
        return rnn_backward(upstream[piece], out[piece], w_hh, dh, nonlinearity)

    return through_time(go_back, [0], x, h, w_ih, out, needs)
