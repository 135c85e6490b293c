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
from ...autograd.handle import Handle
from ...autograd.ops.choices import gate, relu
from ...autograd.ops.elementary import sigmoid
from .squashing import split, squash

Parts: TypeAlias = tuple[Array, ...]
Gradients: TypeAlias = tuple[Array, Array, Parts]
Step: TypeAlias = tuple[Parts, Callable[..., Gradients]]


def rnn_step(from_x: Array, from_h: Array, h: Array, *, nonlinearity: str) -> Step:
    """Elman's cell: one layer that is fed its own last output."""
    scores = from_x + from_h
    new_h = np.tanh(scores) if nonlinearity == "tanh" else relu(scores)

    def backward(dh: Array) -> Gradients:
        d_scores = dh * (1 - new_h**2) if nonlinearity == "tanh" else gate(dh, new_h > 0)
        return d_scores, d_scores, (None,)

    return (new_h,), backward


def lstm_step(from_x: Array, from_h: Array, h: Array, c: Array) -> Step:
    """Long short-term memory: gates choose what the memory `c` forgets, learns and shows."""
    # The input gate, the forget gate, the candidate for the memory, and the output gate.
    (i, f, g, o), unsquash = squash(from_x + from_h, sigmoid, sigmoid, np.tanh, sigmoid)
    new_c = f * c + i * g
    tanh_c = np.tanh(new_c)
    new_h = o * tanh_c
    if isinstance(h, Handle):
        label(i=i, f=f, g=g, o=o)

    def backward(dh: Array, dc: Array) -> Gradients:
        dc = dc + dh * o * (1 - tanh_c**2)  # the memory is used twice: by h, and by the next step
        di, df, dg, do = dc * g, dc * c, dc * i, dh * tanh_c
        d_scores = unsquash(di, df, dg, do)
        return d_scores, d_scores, (None, dc * f)  # only f shrinks the memory's gradient

    return (new_h, new_c), backward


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
        return (dr, dz, dn), (dr, dz, dn * r), (dh * z,)

    return (new_h,), backward


def label(**tensors: Handle) -> None:
    """Have drawings and explanations call these tensors by the textbook's letters."""
    for letter, tensor in tensors.items():
        tensor.node.name = letter


ADDITIVE = (rnn_step, lstm_step)  # the steps that use only the sum of from_x and from_h
