"""The kernel of every recurrent op: backpropagation through time, on arrays.

Only the product with `w_hh` has to wait for the step before. So all the inputs are multiplied by
`w_ih` in one product before the loop, and each weight's gradient is one product after it. What
happens within a step is left to the cell, in `gates.py`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ...autograd import Array, mode
from ...autograd.ops.reductions import sum_
from .gates import Step

Gradients: TypeAlias = tuple[Array, Array, list[Array]]  # of from_x, from_h and the first state
WayBack: TypeAlias = Callable[[Array], Gradients]
Loop: TypeAlias = Callable[..., WayBack]  # takes what `step_by_step` takes after the cell
Backward: TypeAlias = Callable[[Array, tuple[bool, ...]], list[Array]]


def run_sequence(
    loop: Loop, additive: bool, x: Array, *inputs: Array, **options: Any
) -> tuple[Array, Backward]:
    """Each step's h, then the rest of the last state, stacked; and the way back.

    `x` is (steps, batch, features). `inputs` are the first state, then the weights and biases.
    A cell is `additive` if it uses only the sum of `from_x` and `from_h`.
    """
    *state, w_ih, w_hh, b_ih, b_hh = inputs
    (steps, batch, features), (width, size) = x.shape, w_hh.shape
    if additive and b_hh is not None:  # then this bias need not wait for the loop either
        b_ih, b_hh = b_ih + b_hh, None
    rows = x.reshape(steps * batch, features)
    from_x = _affine(rows, w_ih, b_ih).reshape(steps, batch, width)
    history = np.empty((steps + len(state), batch, size), x.dtype)  # the first h, then the output
    history[0] = state[0]
    go_back = loop(from_x, history[1:], w_hh, b_hh, *state, **options)

    def backward(upstream: Array, needs: tuple[bool, ...]) -> list[Array]:
        d_from_x, d_from_h, d_state = go_back(upstream)
        same, d_from_x = d_from_h is d_from_x, d_from_x.reshape(-1, width)
        d_from_h = d_from_x if same else d_from_h.reshape(-1, width)
        before = history[:steps].reshape(-1, size)
        return input_gradients(d_from_x, d_from_h, d_state, x, before, w_ih, needs)

    return history[1:], backward


def input_gradients(
    d_from_x: Array,
    d_from_h: Array,
    d_state: list[Array],
    x: Array,
    before: Array,
    w_ih: Array,
    needs: tuple[bool, ...],
) -> list[Array]:
    """After the loop: the gradients of x, of the first state, and of the weights and biases.

    `before` holds the h that each step started from. Like the first two, it has a row for each step
    and sample.
    """
    need_x, *_, need_w_ih, need_w_hh, need_b_ih, need_b_hh = needs
    d_b_ih = sum_(d_from_x, axis=0) if need_b_ih or need_b_hh else None
    return [
        (d_from_x @ w_ih).reshape(x.shape) if need_x else None,
        *d_state,
        _over_rows(d_from_x, x.reshape(len(before), x.shape[2])) if need_w_ih else None,
        _over_rows(d_from_h, before) if need_w_hh else None,
        d_b_ih,
        sum_(d_from_h, axis=0) if need_b_hh and d_from_h is not d_from_x else d_b_ih,
    ]


def _over_rows(a: Array, b: Array) -> Array:
    return a.T.dot(b) if type(a) is np.ndarray else a.T @ b  # NumPy's `@` is slow on one row


def run_step(
    loop: Loop, additive: bool, x: Array, *inputs: Array, **options: Any
) -> tuple[Array, Backward]:
    """One step is a sequence of length 1. A state that is only h is not stacked."""
    out, go_back = run_sequence(loop, additive, x[None], *inputs, **options)

    def backward(upstream: Array, needs: tuple[bool, ...]) -> list[Array]:
        dx, *others = go_back(upstream.reshape(out.shape), needs)
        return [None if dx is None else dx[0], *others]

    return out if len(out) > 1 else out[0], backward


def step_by_step(
    cell: Callable[..., Step],
    from_x: Array,
    history: Array,
    w_hh: Array,
    b_hh: Array,
    h: Array,
    **options: Any,
) -> WayBack:
    """The loop over time: fill `history` with each step's h."""
    # Over many steps, it pays to have w_hh.T in the order that the product reads it.
    quick_w_hh = np.asfortranarray(w_hh) if len(from_x) >= 16 and len(h) > 1 else w_hh
    tape = []
    for t, x_part in enumerate(from_x):
        h, step_back = cell(x_part, _affine(h, quick_w_hh, b_hh), h, **options)
        history[t] = h
        if mode.recording:
            tape.append(step_back)
    return partial(_go_back, tape, w_hh)


def _go_back(tape: list[Any], w_hh: Array, upstream: Array) -> Gradients:
    """The same loop, from the last step to the first."""
    (steps, batch, size), width = upstream.shape, len(w_hh)
    d_from_h = np.empty((steps, batch, width), w_hh.dtype)
    d_from_x = d_from_h if width == size else np.empty_like(d_from_h)  # one gate takes their sum
    x_gates, h_gates = by_gate(d_from_x, width // size), by_gate(d_from_h, width // size)
    dh = 0
    for t in reversed(range(steps)):
        # h is used twice: as this step's output, and by the next step.
        x_gates[t], h_gates[t], direct = tape[t](upstream[t] + dh)
        dh = d_from_h[t].dot(w_hh)
        if direct is not None:
            dh += direct
    return d_from_x, d_from_h, [dh]


def by_gate(scores: Array, gates: int) -> Array:
    """A view of (steps, batch, gates * size) as (steps, gates, batch, size)."""
    steps, batch, width = scores.shape
    return scores.reshape(steps, batch, gates, width // gates).swapaxes(1, 2)


def _affine(x: Array, weight: Array, bias: Array) -> Array:
    out = x.dot(weight.T)
    if bias is not None:
        out += bias
    return out
