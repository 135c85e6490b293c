"""Backpropagation through time: the part that is the same for every kind of cell.

Each step begins with two linear layers: `from_x = x @ w_ih.T + b_ih`, and `from_h` likewise. Only
the gradient of the state has to go back step by step. Once that loop has found the gradients of
`from_x` and `from_h`, each weight's gradient is one product over many steps.

A sequence is (steps, batch, features). As "rows" it is (steps * batch, features).
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from ...engine import Tensor
from ...support.arrays import Array
from ..products import as_rows, matmul
from ..reductions import sum_
from ..shapes import cat

WEIGHTS = "{w_ih}, {w_hh}, {b_ih}, {b_hh}"  # how every recurrent op's formula ends
ROWS = 384  # a long sequence goes back in pieces of this many rows, which fit in the cache

Needs: TypeAlias = tuple[bool, ...]
# The gradients of `from_x` and of `from_h`, as rows, and those of the state before the first step.
StepGradients: TypeAlias = tuple[Array, Array, list[Array]]


def through_time(
    go_back: Callable[..., StepGradients],
    d_state: list[Array],
    x: Array,
    h: Array,
    w_ih: Array,
    out: Array,
    needs: Needs,
) -> list[Array]:
    """The gradient of each input of a sequence op. `d_state` is that of the state at the end.

    `go_back(piece, before, *d_state)` goes through the steps in the slice `piece`, last one first.
    """
    steps, batch, features = x.shape
    length = max(ROWS // max(batch, 1), 1)
    dx, d_weights = [], []
    for start in reversed(range(0, steps, length)):
        piece = slice(start, min(start + length, steps))
        before = h_before(piece, h, out)
        found = go_back(piece, before, *d_state)
        dx_rows, *others = input_gradients(found, as_rows(x[piece]), before, w_ih, needs)
        dx.append(dx_rows)
        d_state, shares = others[:-4], others[-4:]
        # Every step uses the same weights, so their shares add up.
        d_weights = [a if a is None else a + b for a, b in zip(d_weights, shares)] or shares
    dx = in_time_order(dx).reshape(steps, batch, features) if needs[0] else None
    return [dx, *d_state, *d_weights]


def input_gradients(
    found: StepGradients, x: Array, h: Array, w_ih: Array, needs: Needs
) -> list[Array]:
    """Back through the two linear layers: the gradients of x, the state, the weights and biases."""
    d_from_x, d_from_h, d_state = found
    need_x, *_, need_w_ih, need_w_hh, need_b_ih, need_b_hh = needs
    d_b_ih = d_b_hh = sum_(d_from_x, axis=0) if need_b_ih or need_b_hh else None
    if need_b_hh and d_from_h is not d_from_x:
        d_b_hh = sum_(d_from_h, axis=0)
    return [
        matmul(d_from_x, w_ih) if need_x else None,
        *d_state,
        matmul(d_from_x.T, x) if need_w_ih else None,
        matmul(d_from_h.T, h) if need_w_hh else None,
        d_b_ih,
        d_b_hh,
    ]


def h_before(piece: slice, first_h: Array, out: Array) -> Array:
    """The h that each of these steps started from, as rows. `out` holds the h after each step."""
    if piece.start:
        return as_rows(out[piece.start - 1 : piece.stop - 1])
    return cat(first_h, as_rows(out[: piece.stop - 1]), axis=0) if piece.stop > 1 else first_h


def in_time_order(last_first: Sequence[Array]) -> Array:
    """Join the rows that were collected on the way back."""
    return cat(*last_first[::-1], axis=0) if len(last_first) > 1 else last_first[0]


def split(scores: Array, count: int) -> list[Array]:
    """The gates' scores lie side by side, so that one product computes them all. Take each."""
    size = scores.shape[1] // count
    return [scores[:, k * size : (k + 1) * size] for k in range(count)]


def label(**values: Array) -> None:
    """Have drawings and explanations call these values by the textbook's letters."""
    for letter, value in values.items():
        if isinstance(value, Tensor):
            value.node.name = letter
