"""The loops over time, forward.

Only the product with `w_hh` has to wait for the step before, so all the inputs are multiplied by
`w_ih` at once. A step's time then goes mostly into calling NumPy, so each makes few calls, into
arrays that are already there: a NumPy function's last argument says which. The gates are handed
to the rules, which would otherwise compute them again.

Gain, with a batch of 32 and 64 hidden units: 1.5 times on a sequence of 30 steps, and 1.2 times on
one step. Handing over the gates saves a second forward pass besides.
"""

from collections.abc import Callable, Iterable
from itertools import repeat
from typing import Any

import numpy as np
from numpy import add, multiply, subtract, tanh

from ..ops.products import matmul
from ..ops.recurrent.gru import gru, gru_cell
from ..ops.recurrent.lstm import lstm, lstm_cell
from ..ops.recurrent.rnn import rnn
from ..support.arrays import Array
from ..support.modes import mode
from ..support.threads import BLAS_THREADS_FROM, one_blas_thread


def _steps_on_one_thread(loop: Callable[..., Any]) -> Callable[..., Any]:
    """One step's product is too short to share, though BLAS would try."""

    def held(x: Array, h: Array, *others: Array, **options: Any) -> Any:
        w_hh = others[-3]
        if len(h) * w_hh.size < BLAS_THREADS_FROM:
            return loop(x, h, *others, **options)
        with one_blas_thread:
            return loop(x, h, *others, **options)

    return held


@rnn.kernel
@_steps_on_one_thread
def _(
    x: Array, h: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array, *, nonlinearity: str
) -> Array:
    out = _from_x(x, w_ih, b_ih, b_hh)
    weights = w_hh.T.copy() if _is_long(x) else w_hh.T
    for scores in out:
        scores += h.dot(weights)
        h = tanh(scores, scores) if nonlinearity == "tanh" else np.maximum(scores, 0, out=scores)
    return out


@gru.kernel
@_steps_on_one_thread
def _gru(x: Array, h: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array) -> Any:
    from_x = _by_gate(_from_x(x, w_ih, b_ih), 3)
    out: Array = np.empty((len(x), *h.shape), h.dtype)
    values = np.empty((len(x) if mode.recording else 1, 4, *h.shape), h.dtype)  # r, z, n and h_n
    from_h = np.empty((3, *h.shape), h.dtype)
    h_rz, h_n = from_h[:2], from_h[2]
    product, weights, target = _product_by_gate(w_hh, from_h, _is_long(x))
    bias = None if b_hh is None else b_hh.reshape(3, 1, -1)
    places = _each_step(values[:, :2], *values.swapaxes(0, 1))
    with np.errstate(over="ignore"):  # exp overflows to inf, and 1 / inf is the right sigmoid
        for x_rz, x_n, new_h, (rz, r, z, n, kept) in zip(from_x[:, :2], from_x[:, 2], out, places):
            product(h, weights, target)
            if bias is not None:
                from_h += bias
            np.exp(np.negative(add(x_rz, h_rz, rz), rz), rz)
            np.reciprocal(add(rz, 1, rz), rz)
            kept[...] = h_n
            tanh(add(multiply(r, h_n, n), x_n, n), n)
            h = add(multiply(subtract(h, n, new_h), z, new_h), n, new_h)
    return (out, {"gates": values.swapaxes(0, 1)}) if mode.recording else out


@gru_cell.kernel
def _(x: Array, *others: Array) -> Any:
    if not mode.recording:
        return _gru(x[None], *others)[0]
    out, shared = _gru(x[None], *others)
    return out[0], {"step_gates": shared["gates"]}


@lstm.kernel
@_steps_on_one_thread
def _lstm(x: Array, h: Array, c: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array) -> Any:
    from_x, is_long = _from_x(x, w_ih, b_ih, b_hh), _is_long(x)
    # One tanh serves all four gates, since sigmoid(s) = 1/2 + tanh(s/2) / 2.
    scores, scale = np.empty((2, 4, *c.shape), c.dtype)
    scale[:], scale[2] = 0.5, 1  # only g is a tanh
    shift, terms = 1 - scale, scores[:2]
    kept, learned = terms
    product, weights, target = _product_by_gate(w_hh, scores, is_long)
    if is_long:  # it pays to halve the scores ahead
        halves = scale[:, 0].reshape(-1)
        from_x *= halves
        weights *= halves if len(h) == 1 else halves.reshape(4, 1, -1)

    # A step's values lie in the order c, i, f, g, o, tanh(new c). So one product of (c, i) with
    # (f, g) gives both terms of the new c.
    out: Array = np.empty((len(x) + 1, *c.shape), c.dtype)
    values = np.empty((len(x) if mode.recording else 1, 6, *c.shape), c.dtype)
    values[0, 0] = c
    places = _each_step(values[:, 1:5], values[:, :2], values[:, 2:4], values[:, 4], values[:, 5])
    memories = [*values[1:, 0], out[-1]] if mode.recording else repeat(values[0, 0])
    for x_part, new_h, c, place in zip(_by_gate(from_x, 4), out, memories, places):
        gates, c_i, f_g, o, tanh_c = place
        product(h, weights, target)
        scores += x_part
        if not is_long:
            scores *= scale
        tanh(scores, gates)
        gates *= scale
        gates += shift
        multiply(c_i, f_g, terms)
        tanh(add(kept, learned, c), tanh_c)
        h = multiply(o, tanh_c, new_h)
    out[-1] = c
    return (out, {"gates": values}) if mode.recording else out


@lstm_cell.kernel
def _(x: Array, *others: Array) -> Any:
    if not mode.recording:
        return _lstm(x[None], *others)
    out, shared = _lstm(x[None], *others)
    return out, {"step_gates": shared["gates"]}


def _from_x(x: Array, weight: Array, bias: Array, other_bias: Array = None) -> Array:
    """`x @ weight.T` and the biases, for all steps."""
    steps, batch, features = x.shape
    rows = matmul.compute(x.reshape(steps * batch, features), weight.T)
    if bias is not None and other_bias is not None:
        rows += bias + other_bias
    elif bias is not None or other_bias is not None:
        rows += other_bias if bias is None else bias
    return rows.reshape(steps, batch, len(weight))


def _is_long(x: Array) -> bool:
    """Whether it pays to copy the weights into the order in which BLAS reads them."""
    return x.shape[0] * x.shape[1] >= 64


def _product_by_gate(w_hh: Array, scores: Array, copy: bool) -> tuple[Any, Array, Array]:
    """`product(h, weights, target)` writes `h @ w_hh.T` to `scores`, (gates, batch, hidden)."""
    gates, batch, size = scores.shape
    if batch == 1:  # one row holds the gates in the same order as `scores`
        product, weights, target = np.ndarray.dot, w_hh.T, scores.reshape(1, -1)
    else:
        product, weights, target = np.matmul, w_hh.reshape(gates, size, size).mT, scores
    return product, weights.copy() if copy else weights, target


def _by_gate(scores: Array, gates: int) -> Array:
    """A view of (steps, batch, gates * hidden) as (steps, gates, batch, hidden)."""
    steps, batch, width = scores.shape
    return scores.reshape(steps, batch, gates, width // gates).swapaxes(1, 2)


def _each_step(*arrays: Array) -> Iterable[Any]:
    """Where each step puts its values. If no rule will read them, one place serves all steps."""
    return zip(*arrays) if mode.recording else repeat([array[0] for array in arrays])
