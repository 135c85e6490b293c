"""The gradient rules of whole sequences: backpropagation through time, on arrays or on Tensors.

The output holds the h of every step. With those known, no step has to wait for the one before, so
the local gradients of all the steps are found at once. Only the gradient of the state then has to
go back step by step. These rules serve second derivatives; first ones take `through_time.py`.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ...autograd import Array
from ...autograd.ops.linear import linear as affine
from ...autograd.ops.shapes import cat, stack
from .gates import Step, lstm_gates, lstm_local_gradients
from .through_time import input_gradients


def linear(x: Array, weight: Array, bias: Array) -> Array:
    """`x @ weight.T`, plus the bias if there is one."""
    return x @ weight.mT if bias is None else affine(x, weight, bias)


def sequence_gradients(
    cell: Callable[..., Step],
    upstream: Array,
    x: Array,
    h: Array,
    weights: Sequence[Array],
    out: Array,
    needs: tuple[bool, ...],
) -> list[Array]:
    """The gradient of each input of a layer whose state is only h."""
    (steps, batch, size), w_hh = out.shape, weights[1]
    before, from_x, from_h = _all_steps(x, h, weights, out)
    _, step_back = cell(from_x, from_h, before)
    # With an upstream gradient of 1, the way back gives the local gradients: of each new h by
    # `from_x`, by `from_h` and, where a cell passes the old h on directly, by that.
    by_from_x, by_from_h, direct = step_back(np.ones_like(before))
    gates = len(w_hh) // size
    local = _side_by_side(by_from_h).reshape(steps, batch, len(w_hh))
    direct = None if direct is None else direct.reshape(out.shape)

    totals, shares, dh = [], [], None
    for t in reversed(range(steps)):
        # h is used twice: as this step's output, and by the next step.
        total = upstream[t] if dh is None else upstream[t] + dh
        totals.append(_joined([total] * gates, 1))
        shares.append(local[t] * totals[-1])
        dh = shares[-1] @ w_hh if direct is None else shares[-1] @ w_hh + direct[t] * total
    d_from_x = d_from_h = _joined(shares[::-1], 0)
    if by_from_x is not by_from_h:  # a GRU treats the two differently
        d_from_x = _side_by_side(by_from_x) * _joined(totals[::-1], 0)
    return input_gradients(d_from_x, d_from_h, [dh], x, before, weights[0], needs)


def lstm_gradients(
    upstream: Array,
    x: Array,
    h: Array,
    c: Array,
    w_ih: Array,
    w_hh: Array,
    b_ih: Array,
    b_hh: Array,
    out: Array,
    needs: tuple[bool, ...],
) -> list[Array]:
    """The gradient of each input of an LSTM, whose output is each h followed by the last c."""
    before, from_x, from_h = _all_steps(x, h, (w_ih, w_hh, b_ih, b_hh), out)
    i, f, g, o = (gate.reshape(len(x), *c.shape) for gate in lstm_gates(from_x + from_h))
    forgets, memories = list(f), [c]
    for forget, learned in zip(forgets, i * g):
        memories.append(forget * memories[-1] + learned)
    memory = stack(*memories, axis=0)
    *by_scores, h_by_c = lstm_local_gradients(i, f, g, o, memory[:-1], np.tanh(memory[1:]))
    by_scores = cat(*by_scores, axis=2)

    shares, dh, dc = [], None, upstream[-1]
    for t in reversed(range(len(x))):
        dh = upstream[t] if dh is None else upstream[t] + dh
        dc = dc + dh * h_by_c[t]
        shares.append(by_scores[t] * cat(dc, dc, dc, dh, axis=1))
        dh, dc = shares[-1] @ w_hh, dc * forgets[t]
    d_scores = _joined(shares[::-1], 0)
    return input_gradients(d_scores, d_scores, [dh, dc], x, before, w_ih, needs)


def _all_steps(x: Array, h: Array, weights: Sequence[Array], out: Array) -> tuple[Array, ...]:
    """The h that each step started from, `from_x` and `from_h`: a row for each step and sample."""
    (steps, batch, features), (w_ih, w_hh, b_ih, b_hh) = x.shape, weights
    before = cat(h, out[: steps - 1].reshape(-1, h.shape[1]), axis=0) if steps > 1 else h
    rows = x.reshape(steps * batch, features)
    return before, linear(rows, w_ih, b_ih), linear(before, w_hh, b_hh)


def _joined(parts: list[Array], axis: int) -> Array:
    return cat(*parts, axis=axis) if len(parts) > 1 else parts[0]


def _side_by_side(gates: Array) -> Array:
    """A cell gives a tuple of gates or, if it has just one, an array."""
    return cat(*gates, axis=1) if isinstance(gates, tuple) else gates
