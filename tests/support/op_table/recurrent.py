"""Rows for the recurrent ops. The oracles are the functions behind PyTorch's modules."""

from chalkgrad.autograd.ops.recurrent.gru import gru, gru_cell
from chalkgrad.autograd.ops.recurrent.lstm import lstm, lstm_cell
from chalkgrad.autograd.ops.recurrent.rnn import rnn, rnn_cell

from .row import Row

STEPS, BATCH, FEATURES, HIDDEN = 3, 2, 3, 2
STEP, SEQUENCE, STATE = (BATCH, FEATURES), (STEPS, BATCH, FEATURES), (BATCH, HIDDEN)


def weights(gates):
    rows = gates * HIDDEN
    return (rows, FEATURES), (rows, HIDDEN), (rows,), (rows,)


def layer(function, x, state, *weights):
    """One layer in one direction: no dropout, not training, not batch_first."""
    return function(x, state, weights, len(weights) == 4, 1, 0.0, False, False, False)


def lstm_oracle(T, x, h, c, *weights):
    output, _, c = layer(T.lstm, x, (h[None], c[None]), *weights)
    return T.cat([output, c])


ROWS = [
    Row(
        "rnn_cell",
        lambda T, *inputs: rnn_cell(*inputs, nonlinearity="tanh"),
        *(STEP, STATE, *weights(1)),
        oracle=lambda T, *inputs: T.rnn_tanh_cell(*inputs),
    ),
    Row(
        "gru_cell",
        lambda T, *inputs: gru_cell(*inputs),
        *(STEP, STATE, *weights(3)),
        oracle=lambda T, *inputs: T.gru_cell(*inputs),
    ),
    Row(
        "lstm_cell",
        lambda T, *inputs: lstm_cell(*inputs),
        *(STEP, STATE, STATE, *weights(4)),
        oracle=lambda T, x, h, c, *weights: T.stack(T.lstm_cell(x, (h, c), *weights)),
    ),
    Row(
        "rnn",
        lambda T, *inputs: rnn(*inputs, nonlinearity="tanh"),
        *(SEQUENCE, STATE, *weights(1)),
        oracle=lambda T, x, h, *weights: layer(T.rnn_tanh, x, h[None], *weights)[0],
    ),
    Row(
        "rnn with relu and no bias",
        lambda T, *inputs: rnn(*inputs, None, None, nonlinearity="relu"),
        *(SEQUENCE, STATE, *weights(1)[:2]),
        oracle=lambda T, x, h, *weights: layer(T.rnn_relu, x, h[None], *weights)[0],
    ),
    Row(
        "gru",
        lambda T, *inputs: gru(*inputs),
        *(SEQUENCE, STATE, *weights(3)),
        oracle=lambda T, x, h, *weights: layer(T.gru, x, h[None], *weights)[0],
    ),
    Row(
        "lstm",
        lambda T, *inputs: lstm(*inputs),
        *(SEQUENCE, STATE, STATE, *weights(4)),
        oracle=lstm_oracle,
    ),
]
