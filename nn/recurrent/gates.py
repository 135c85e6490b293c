"""The mathematics of one time step, for each kind of recurrent cell.

A step is given `from_x = x @ w_ih.T + b_ih`, `from_h = h @ w_hh.T + b_hh` and the old state. It
returns the new state, and a function that takes the new state's gradients back through the step.
That returns the gradients of `from_x` and of `from_h`, gate by gate, and what reaches the old state
without passing through `from_h`. The forward lines run on arrays and on Tensors alike.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ...autograd.graph import Array
from ...autograd.ops.choices import gate, relu
from ...autograd.ops.elementary import sigmoid

Parts: TypeAlias = tuple[Array, ...]
Gradients: TypeAlias = tuple[Parts, Parts, Parts]
Step: TypeAlias = tuple[Parts, Callable[..., Gradients]]


def rnn_step(from_x: Array, from_h: Array, h: Array, *, nonlinearity: str) -> Step:
    """Elman's cell: one layer that is fed its own last output."""
    total = from_x + from_h
    new_h = np.tanh(total) if nonlinearity == "tanh" else relu(total)

    def backward(dh: Array) -> Gradients:
        d_total = (dh * (1 - new_h**2) if nonlinearity == "tanh" else gate(dh, new_h > 0),)
        return d_total, d_total, (None,)

    return (new_h,), backward


def lstm_step(from_x: Array, from_h: Array, h: Array, c: Array) -> Step:
    """Long short-term memory: gates choose what the memory `c` forgets, learns and shows."""
    i, f, g, o = _split(from_x + from_h, 4)
    i = sigmoid(i)  # the input gate
    f = sigmoid(f)  # the forget gate
    g = np.tanh(g)  # the candidate for the memory
    o = sigmoid(o)  # the output gate
    new_c = f * c + i * g
    squashed = np.tanh(new_c)
    new_h = o * squashed

    def backward(dh: Array, dc: Array) -> Gradients:
        dc = dc + dh * o * (1 - squashed**2)  # the memory is used twice: by h, and by the next step
        d_gates = (
            dc * g * i * (1 - i),
            dc * c * f * (1 - f),
            dc * i * (1 - g**2),
            dh * squashed * o * (1 - o),
        )
        return d_gates, d_gates, (None, dc * f)  # only f shrinks the memory's gradient

    return (new_h, new_c), backward


def gru_step(from_x: Array, from_h: Array, h: Array) -> Step:
    """The gated recurrent unit: one gate blends the old state with a new one."""
    (x_r, x_z, x_n), (h_r, h_z, h_n) = _split(from_x, 3), _split(from_h, 3)
    r = sigmoid(x_r + h_r)  # the reset gate
    z = sigmoid(x_z + h_z)  # the update gate
    n = np.tanh(x_n + r * h_n)  # the candidate for the state
    new_h = (1 - z) * n + z * h

    def backward(dh: Array) -> Gradients:
        dn = dh * (1 - z) * (1 - n**2)
        dz = dh * (h - n) * z * (1 - z)
        dr = dn * h_n * r * (1 - r)
        return (dr, dz, dn), (dr, dz, dn * r), (dh * z,)

    return (new_h,), backward


def _split(scores: Array, gates: int) -> list[Array]:
    """The gates lie side by side in one matrix, so that one product computes them all."""
    size = scores.shape[1] // gates
    return [scores[:, k * size : (k + 1) * size] for k in range(gates)]
