"""The recurrent ops. A whole sequence is one node, however long it is.

That node opens into a node for each time step, and each of those opens into its gates. First
derivatives take the kernel in `through_time.py`, and second ones the rules in `rules.py`.
"""

from functools import partial

from ...autograd import Array, op
from ...autograd.opening import differentiate_by_steps
from ...autograd.ops.shapes import stack
from .gates import gru_step, lstm_step, rnn_step
from .lstm_loop import lstm_loop
from .rules import linear, lstm_gradients, sequence_gradients
from .through_time import run_sequence, run_step, step_by_step

WEIGHTS = "{w_ih}, {w_hh}, {b_ih}, {b_hh}"


@op("rnn_cell({x}, {h}, " + WEIGHTS + ")", fused=True)
def rnn_cell(
    x: Array, h: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array, *, nonlinearity: str
) -> Array:
    """One step of a plain recurrent layer, which gives the new h."""
    from_x, from_h = linear(x, w_ih, b_ih), linear(h, w_hh, b_hh)
    h, _ = rnn_step(from_x, from_h, h, nonlinearity=nonlinearity)
    return h


@op("gru_cell({x}, {h}, " + WEIGHTS + ")", fused=True)
def gru_cell(x: Array, h: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array) -> Array:
    """One step of a GRU, which gives the new h."""
    h, _ = gru_step(linear(x, w_ih, b_ih), linear(h, w_hh, b_hh), h)
    return h


@op("lstm_cell({x}, {h}, {c}, " + WEIGHTS + ")", fused=True)
def lstm_cell(
    x: Array, h: Array, c: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array
) -> Array:
    """One step of an LSTM, which gives the new h and the new c, stacked."""
    h, c = lstm_step(linear(x, w_ih, b_ih), linear(h, w_hh, b_hh), c)
    return stack(h, c, axis=0)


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


@rnn.gradients
def _(
    upstream: Array,
    x: Array,
    h: Array,
    w_ih: Array,
    w_hh: Array,
    b_ih: Array,
    b_hh: Array,
    out: Array,
    nonlinearity: str,
    needs: tuple[bool, ...],
) -> list[Array]:
    cell = partial(rnn_step, nonlinearity=nonlinearity)
    return sequence_gradients(cell, upstream, x, h, (w_ih, w_hh, b_ih, b_hh), out, needs)


@op("gru({x}, {h}, " + WEIGHTS + ")", fused=True)
def gru(x: Array, h: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array) -> Array:
    """A GRU reads a sequence, and gives the h of each step."""
    outputs = []
    for x_t in x:
        h = gru_cell(x_t, h, w_ih, w_hh, b_ih, b_hh)
        outputs.append(h)
    return stack(*outputs, axis=0)


@gru.gradients
def _(
    upstream: Array,
    x: Array,
    h: Array,
    w_ih: Array,
    w_hh: Array,
    b_ih: Array,
    b_hh: Array,
    out: Array,
    needs: tuple[bool, ...],
) -> list[Array]:
    return sequence_gradients(gru_step, upstream, x, h, (w_ih, w_hh, b_ih, b_hh), out, needs)


@op("lstm({x}, {h}, {c}, " + WEIGHTS + ")", fused=True)
def lstm(x: Array, h: Array, c: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array) -> Array:
    """An LSTM reads a sequence, and gives the h of each step followed by the last c."""
    outputs = []
    for x_t in x:
        h, c = lstm_cell(x_t, h, c, w_ih, w_hh, b_ih, b_hh)
        outputs.append(h)
    return stack(*outputs, c, axis=0)


lstm.gradients(lstm_gradients)

for loop, additive, one_step, sequence in [
    (partial(step_by_step, rnn_step), True, rnn_cell, rnn),
    (partial(step_by_step, gru_step), False, gru_cell, gru),
    (lstm_loop, True, lstm_cell, lstm),
]:
    one_step.kernel(partial(run_step, loop, additive))
    sequence.kernel(partial(run_sequence, loop, additive))
    differentiate_by_steps(one_step)
