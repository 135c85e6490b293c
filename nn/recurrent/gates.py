"""The mathematics of one time step, for each kind of recurrent cell.

A step is given `from_x = x @ w_ih.T + b_ih`, `from_h = h @ w_hh.T + b_hh` and the old state. It
returns the new state, and a function that takes its gradient back through the step. That returns
the gradients of `from_x` and of `from_h`, gate by gate, and what reaches the old state without
passing through `from_h`. The forward lines run on arrays and on Tensors alike.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ...autograd import Array, Handle
from ...autograd.ops.choices import gate, relu
from ...autograd.ops.elementary import sigmoid

Gradients: TypeAlias = tuple[Array, Array, Array]
Step: TypeAlias = tuple[Array, Callable[[Array], Gradients]]


def rnn_step(from_x: Array, from_h: Array, h: Array, *, nonlinearity: str) -> Step:
    """Elman's cell: one layer that is fed its own last output."""
    scores = from_x + from_h
    new_h = np.tanh(scores) if nonlinearity == "tanh" else relu(scores)

    def backward(dh: Array) -> Gradients:
        d_scores = dh * (1 - new_h**2) if nonlinearity == "tanh" else gate(dh, new_h > 0)
        return d_scores, d_scores, None

    return new_h, backward


def gru_step(from_x: Array, from_h: Array, h: Array) -> Step:
    """The gated recurrent unit: one gate blends the old state with a new one."""
    (x_r, x_z, x_n), (h_r, h_z, h_n) = split(from_x, 3), split(from_h, 3)
    r = sigmoid(x_r + h_r)  # the reset gate
    z = sigmoid(x_z + h_z)  # the update gate
    n = np.tanh(x_n + r * h_n)  # the candidate for the state
    new_h = (1 - z) * n + z * h
    if isinstance(h, Handle):
        label(r=r, z=z, n=n)

    def backward(dh: Array) -> Gradients:
        dn = dh * (1 - z) * (1 - n**2)  # these three are the gradients of the gates' scores
        dz = dh * (h - n) * z * (1 - z)
        dr = dn * h_n * r * (1 - r)
        return (dr, dz, dn), (dr, dz, dn * r), dh * z

    return new_h, backward


def lstm_step(from_x: Array, from_h: Array, c: Array) -> tuple[Array, Array]:
    """Long short-term memory: gates choose what the memory `c` forgets, learns and shows.

    This returns the new h and the new c. The way back uses `lstm_local_gradients`.
    """
    i, f, g, o = lstm_gates(from_x + from_h)
    new_c = f * c + i * g
    return o * np.tanh(new_c), new_c


def lstm_gates(scores: Array) -> tuple[Array, Array, Array, Array]:
    """The four gates, which do not depend on the memory."""
    to_i, to_f, to_g, to_o = split(scores, 4)
    i = sigmoid(to_i)  # the input gate
    f = sigmoid(to_f)  # the forget gate
    g = np.tanh(to_g)  # the candidate for the memory
    o = sigmoid(to_o)  # the output gate
    if isinstance(i, Handle):
        label(i=i, f=f, g=g, o=o)
    return i, f, g, o


def lstm_local_gradients(
    i: Array, f: Array, g: Array, o: Array, c: Array, tanh_new_c: Array
) -> tuple[Array, ...]:
    """Of the new c by the scores of i, f and g; of the new h by those of o, and by the new c."""
    return (
        (1 - i) * i * g,
        (1 - f) * f * c,
        (1 - g * g) * i,
        (1 - o) * o * tanh_new_c,
        (1 - tanh_new_c * tanh_new_c) * o,
    )


def split(scores: Array, count: int) -> list[Array]:
    """The gates' scores lie side by side, so that one product computes them all. Take each."""
    size = scores.shape[1] // count
    return [scores[:, k * size : (k + 1) * size] for k in range(count)]


def label(**tensors: Handle) -> None:
    """Have drawings and explanations call these tensors by the textbook's letters."""
    for letter, tensor in tensors.items():
        tensor.node.name = letter
