"""Long short-term memory: gates choose what the memory `c` forgets, learns and shows."""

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


def lstm_gates(scores: Array) -> tuple[Array, Array, Array, Array]:
    """The four gates, which do not depend on the memory."""
    to_i, to_f, to_g, to_o = split(scores, 4)
    i = sigmoid(to_i)  # the input gate
    f = sigmoid(to_f)  # the forget gate
    g = np.tanh(to_g)  # the candidate for the memory
    o = sigmoid(to_o)  # the output gate
    label(i=i, f=f, g=g, o=o)
    return i, f, g, o


@op("lstm_cell({x}, {h}, {c}, " + WEIGHTS + ")", fused=True)
def lstm_cell(
    x: Array, h: Array, c: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array
) -> Array:
    """One step of an LSTM, which gives the new h and the new c, stacked."""
    i, f, g, o = lstm_gates(linear(x, w_ih, b_ih) + linear(h, w_hh, b_hh))
    c = f * c + i * g
    h = o * np.tanh(c)
    return stack(h, c, axis=0)


@op("lstm({x}, {h}, {c}, " + WEIGHTS + ")", fused=True)
def lstm(x: Array, h: Array, c: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array) -> Array:
    """An LSTM reads a sequence, and gives the h of each step followed by the last c."""
    outputs = []
    for x_t in x:
        h, c = lstm_cell(x_t, h, c, w_ih, w_hh, b_ih, b_hh)
        outputs.append(h)
    return stack(*outputs, c, axis=0)


def lstm_backward(
    upstream: Array, gates: Array, w_hh: Array, dh: Array, dc: Array
) -> StepGradients:
    """Go back through some steps. `dh` and `dc` are what the later steps sent to the last state."""
    c, i, f, g, o, tanh_new_c = gates.swapaxes(0, 1)
    # The local gradients of all the steps at once. The scores of i, f and g act on the new c, and
    # those of o on the new h.
    by_scores = cat(
        (1 - i) * i * g, (1 - f) * f * c, (1 - g * g) * i, (1 - o) * o * tanh_new_c, axis=2
    )
    h_by_c = (1 - tanh_new_c * tanh_new_c) * o

    d_scores = []
    for t in reversed(range(len(upstream))):
        dh = upstream[t] + dh  # h is used twice: as this step's output, and by the next step
        dc = dc + dh * h_by_c[t]  # and so is the memory: by h, and by the next step
        d_scores.append(by_scores[t] * np.concatenate((dc, dc, dc, dh), 1))
        dh = d_scores[-1] @ w_hh
        dc = dc * f[t]  # only the forget gate shrinks the memory's gradient
    rows = in_time_order(d_scores)
    return rows, rows, [dh, dc]


def gates_and_memory(scores: Array, steps: int, c: Array) -> Array:
    """Each step's old c, then i, f, g, o and tanh(new c): (steps, 6, batch, hidden)."""
    i, f, g, o = (gate.reshape(steps, *c.shape) for gate in lstm_gates(scores))
    memories = [c]
    for forget, learned in zip(f, i * g):
        memories.append(forget * memories[-1] + learned)
    memory = stack(*memories, axis=0)
    return stack(memory[:-1], i, f, g, o, np.tanh(memory[1:]), axis=1)


@lstm_cell.intermediate
def step_gates(
    x: Array, h: Array, c: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array
) -> Array:
    """The gates and the memory of a sequence of one step."""
    return gates_and_memory(linear(x, w_ih, b_ih) + linear(h, w_hh, b_hh), 1, c)


@lstm_cell.gradients
def _(
    upstream: Array, x: Array, h: Array, w_ih: Array, w_hh: Array, step_gates: Array, needs: Needs
) -> list[Array]:
    found = lstm_backward(upstream[:1], step_gates, w_hh, 0, upstream[1])
    return input_gradients(found, x, h, w_ih, needs)


@lstm.intermediate
def gates(
    x: Array, h: Array, c: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array, out: Array
) -> Array:
    """The gates and the memory of all steps. With each h known, no gate waits for another."""
    before = h_before(slice(0, len(x)), h, out)
    return gates_and_memory(linear(as_rows(x), w_ih, b_ih) + linear(before, w_hh, b_hh), len(x), c)


@lstm.gradients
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
    def go_back(piece: slice, before: Array, dh: Array, dc: Array) -> StepGradients:
        return lstm_backward(upstream[piece], gates[piece], w_hh, dh, dc)

    return through_time(go_back, [0, upstream[-1]], x, h, w_ih, out, needs)
