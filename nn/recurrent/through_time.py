"""The kernel of every recurrent op: backpropagation through time, on arrays.

Only the product with `w_hh` has to wait for the step before. So all the inputs are multiplied by
`w_ih` in one product before the loop, and each weight's gradient is one product after it. What
happens within a step is left to the cell, in `gates.py`.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ...autograd.graph import Array
from ...autograd.modes import mode
from .gates import ADDITIVE, Step

Backward: TypeAlias = Callable[[Array, tuple[bool, ...]], list[Array]]


def run_sequence(
    cell: Callable[..., Step], x: Array, *inputs: Array, **options: Any
) -> tuple[Array, Backward]:
    """Each step's h, then the rest of the last state, stacked; and the way back.

    `x` is (steps, batch, features). `inputs` are the first state, then the weights and biases.
    """
    *state, w_ih, w_hh, b_ih, b_hh = inputs
    (steps, batch, features), (width, size) = x.shape, w_hh.shape
    additive = cell in ADDITIVE
    if additive and b_hh is not None:  # then this bias need not wait for the loop either
        b_ih, b_hh = b_ih + b_hh, None
    rows = x.reshape(steps * batch, features)
    from_x = _affine(rows, w_ih, b_ih).reshape(steps, batch, width)
    history = np.empty((steps + len(state), batch, size), x.dtype)  # the first h, then the output
    history[0] = state[0]
    # Over many steps, it pays to have w_hh.T in the order that the product reads it.
    quick_w_hh = np.asfortranarray(w_hh) if steps >= 16 and batch > 1 else w_hh
    tape, recording = [], mode.recording
    for t in range(steps):
        state, step_back = cell(from_x[t], _affine(state[0], quick_w_hh, b_hh), *state, **options)
        history[t + 1] = state[0]
        if recording:
            tape.append(step_back)
    for t, part in enumerate(state[1:], start=steps + 1):
        history[t] = part

    def backward(upstream: Array, needs: tuple[bool, ...]) -> list[Array]:
        d_from_x, d_from_h, d_state = _go_back(tape, upstream, w_hh, additive)
        need_x, *_, need_w_ih, need_w_hh, need_b_ih, need_b_hh = needs
        ones = np.ones(steps * batch, x.dtype)  # a product is the quickest way to sum rows
        d_b_ih = ones @ d_from_x if need_b_ih or need_b_hh else None
        return [
            (d_from_x @ w_ih).reshape(x.shape) if need_x else None,
            *d_state,
            d_from_x.T @ rows if need_w_ih else None,
            d_from_h.T @ history[:steps].reshape(steps * batch, size) if need_w_hh else None,
            d_b_ih,
            ones @ d_from_h if need_b_hh and not additive else d_b_ih,
        ]

    return history[1:], backward


def run_step(
    cell: Callable[..., Step], x: Array, *inputs: Array, **options: Any
) -> tuple[Array, Backward]:
    """One step is a sequence of length 1. A state that is only h is not stacked."""
    out, go_back = run_sequence(cell, x[None], *inputs, **options)

    def backward(upstream: Array, needs: tuple[bool, ...]) -> list[Array]:
        dx, *others = go_back(upstream.reshape(out.shape), needs)
        return [None if dx is None else dx[0], *others]

    return out if len(out) > 1 else out[0], backward


def _go_back(
    tape: list[Any], upstream: Array, w_hh: Array, additive: bool
) -> tuple[Array, Array, list[Array]]:
    """From the last step to the first: the gradients of all `from_x` and `from_h`, a row for each
    step and sample, and those of the first state."""
    steps, batch, (width, size) = len(tape), upstream.shape[1], w_hh.shape
    d_from_h = np.empty((steps, batch, width), w_hh.dtype)
    d_from_x = d_from_h if additive else np.empty_like(d_from_h)
    x_gates, h_gates = (  # the same memory, gate by gate
        d.reshape(steps, batch, width // size, size).swapaxes(1, 2) for d in (d_from_x, d_from_h)
    )
    dh, d_rest = 0, upstream[steps:]
    for t in reversed(range(steps)):
        # h is used twice: as this step's output, and by the next step.
        by_x, h_gates[t], (direct, *d_rest) = tape[t](upstream[t] + dh, *d_rest)
        if not additive:
            x_gates[t] = by_x
        dh = d_from_h[t] @ w_hh
        if direct is not None:
            dh += direct
    return d_from_x.reshape(-1, width), d_from_h.reshape(-1, width), [dh, *d_rest]


def _affine(x: Array, weight: Array, bias: Array) -> Array:
    out = x @ weight.T
    if bias is not None:
        out += bias
    return out
