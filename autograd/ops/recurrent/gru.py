"""The gated recurrent unit: one gate blends the old state with a new one."""

import numpy as np

from ...engine import op
from ...support.arrays import Array
from ..elementary import sigmoid
from ..linear import linear
from ..products import as_rows
from ..shapes import cat, stack
from .through_time import (
    WEIGHTS,
    Needs,
    StepGradients,
    h_before,
    in_time_order,
    input_gradients,
    label,
    split,
    through_time,
)


def gru_gates(from_x: Array, from_h: Array) -> tuple[Array, Array, Array, Array]:
    """The three gates, and the part of `from_h` that the reset gate scales."""
    (x_r, x_z, x_n), (h_r, h_z, h_n) = split(from_x, 3), split(from_h, 3)
    r = sigmoid(x_r + h_r)  # the reset gate
    z = sigmoid(x_z + h_z)  # the update gate
    n = np.tanh(x_n + r * h_n)  # the candidate for the state
    label(r=r, z=z, n=n)
    return r, z, n, h_n


@op("gru_cell({x}, {h}, " + WEIGHTS + ")", fused=True)
def gru_cell(x: Array, h: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array) -> Array:
    """One step of a GRU, which gives the new h."""
    _, z, n, _ = gru_gates(linear(x, w_ih, b_ih), linear(h, w_hh, b_hh))
    return (1 - z) * n + z * h


@op("gru({x}, {h}, " + WEIGHTS + ")", fused=True)
def gru(x: Array, h: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array) -> Array:
    """A GRU reads a sequence, and gives the h of each step."""
    outputs = []
    for x_t in x:
        h = gru_cell(x_t, h, w_ih, w_hh, b_ih, b_hh)
        outputs.append(h)
    return stack(*outputs, axis=0)


def gru_backward(upstream: Array, gates: Array, h: Array, w_hh: Array, dh: Array) -> StepGradients:
    """Go back through some steps, which started from the rows of `h`.

    `dh` is what the later steps sent to the last h.
    """
    r, z, n, h_n = gates
    # The local gradients of all the steps at once: of the new h, by each gate's scores.
    by_n = (1 - z) * (1 - n * n)
    by_z = (h.reshape(n.shape) - n) * z * (1 - z)
    by_h_n = by_n * r
    by_r = by_h_n * h_n * (1 - r)
    by_from_h = cat(by_r, by_z, by_h_n, axis=2)

    each_dh, d_from_h = [], []
    for t in reversed(range(len(upstream))):
        dh = upstream[t] + dh  # h is used twice: as this step's output, and by the next step
        each_dh.append(dh)
        d_from_h.append(by_from_h[t] * np.concatenate((dh, dh, dh), 1))
        dh = d_from_h[-1] @ w_hh + dh * z[t]  # the update gate lets some of the old h straight in
    d_from_h = in_time_order(d_from_h)
    # `from_x` differs only in the last gate, which it reaches without passing the reset gate.
    d_x_n = as_rows(by_n) * in_time_order(each_dh)
    return cat(d_from_h[:, : 2 * h.shape[1]], d_x_n, axis=1), d_from_h, [dh]


@gru_cell.intermediate
def step_gates(x: Array, h: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array) -> Array:
    """r, z, n and h_n of a sequence of one step: (4, 1, batch, hidden)."""
    return stack(*gru_gates(linear(x, w_ih, b_ih), linear(h, w_hh, b_hh)), axis=0)[:, None]


@gru_cell.gradients
def _(
    upstream: Array, x: Array, h: Array, w_ih: Array, w_hh: Array, step_gates: Array, needs: Needs
) -> list[Array]:
    return input_gradients(gru_backward(upstream[None], step_gates, h, w_hh, 0), x, h, w_ih, needs)


@gru.intermediate
def gates(
    x: Array, h: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array, out: Array
) -> Array:
    """r, z, n and h_n: (4, steps, batch, hidden). With each h known, no step waits for another."""
    before = h_before(slice(0, len(x)), h, out)
    rows = gru_gates(linear(as_rows(x), w_ih, b_ih), linear(before, w_hh, b_hh))
    return stack(*rows, axis=0).reshape(4, *out.shape)


@gru.gradients
def _(
    upstream: Array,
    x: Array,
    h: Array,
    w_ih: Array,
    w_hh: Array,
    out: Array,
    gates: Array,
    needs: Needs,
) -> list[Array]:
    def go_back(piece: slice, before: Array, dh: Array) -> StepGradients:
        return gru_backward(upstream[piece], gates[:, piece], before, w_hh, dh)

    return through_time(go_back, [0], x, h, w_ih, out, needs)
