"""Print how many times quicker each kernel is than its op's plain forward.

Usage: OPENBLAS_NUM_THREADS=1 python benchmarks/kernels.py [WORD ...]
"""

import sys
import time
import timeit
from functools import partial

import numpy as np

from chalkgrad.autograd.inplace.indexing import pick
from chalkgrad.autograd.inplace.patches import ARRAY
from chalkgrad.autograd.ops import (
    arithmetic,
    choices,
    elementary,
    linear,
    losses,
    products,
    reductions,
    shapes,
    softmax,
)
from chalkgrad.autograd.ops.images import channels, convolution, normalization, pooling, resampling
from chalkgrad.autograd.ops.recurrent import gru, lstm, rnn

rng = np.random.default_rng(0)


def normal(*shape):
    """Random float32 numbers."""
    return rng.standard_normal(shape, np.float32)


LABELS, MEAN = rng.integers(27, size=1024), {"reduction": "mean"}

TABLE = [  # the op, its inputs, and its options
    (arithmetic.pow_, [normal(256, 256), 3], {}),
    (reductions.mean, [normal(128, 128)], {"axis": 0}),
    (reductions.var, [normal(128, 128)], {"axis": 0}),
    (choices.relu, [normal(256, 256)], {}),
    (choices.gate, [normal(256, 256), normal(256, 256) > 0], {}),
    (elementary.expm1, [-abs(normal(256, 256))], {}),
    (elementary.log1p, [abs(normal(256, 256))], {}),
    (elementary.erf, [normal(256, 256)], {}),
    (softmax.softmax, [normal(1024, 27)], {"axis": 1}),
    (softmax.log_softmax, [normal(1, 18)], {"axis": 1}),
    (losses.one_hot, [LABELS], {"classes": 27}),
    (losses.cross_entropy, [normal(1024, 27), LABELS], MEAN),
    (losses.nll_loss, [normal(1024, 27), LABELS], MEAN),
    (losses.soft_nll_loss, [normal(1024, 27), normal(1024, 27)], MEAN),
    (losses.multi_margin_loss, [normal(1024, 27), LABELS], {"p": 1, "margin": 1.0, **MEAN}),
    (products.matmul, [normal(256, 16, 64), normal(64, 64).T], {}),
    (products.matmul, [normal(128, 1), normal(1, 784)], {}),
    (linear.linear, [normal(256, 16, 64), normal(64, 64), normal(64)], {}),
    (pick, [normal(27, 10), LABELS], {"index": (ARRAY,)}),
    (linear.embedding, [normal(27, 10), LABELS], {"padding": None}),
    (shapes.stack, list(normal(64, 10)), {"axis": 0}),
]


def images(batch, channels, side):
    """Random images, in the order in memory that a convolution leaves them in."""
    return normal(side, channels, side, batch).transpose(3, 1, 0, 2)


X, W, VECTOR, ROWS = images(32, 16, 16), normal(16, 16, 3, 3), normal(16), normal(256, 256)
SAME = {"slide": {"stride": (1, 1), "padding": ((1, 1), (1, 1)), "dilation": (1, 1)}, "groups": 1}
HALVE = {"size": (2, 2), "slide": {"stride": (2, 2), "padding": ((0, 0),) * 2, "dilation": (1, 1)}}
POOLED, TARGETS = pooling.max_pool2d(X, **HALVE), np.arange(64) // 2
TABLE += [
    (convolution.conv2d, [X, W, VECTOR], SAME),
    (convolution.conv2d_transpose, [X, W], {"image": (16, 16), **SAME}),
    (convolution.conv2d_filters, [X, X], {"size": (3, 3), **SAME}),
    (pooling.max_pool2d, [X], HALVE),
    (pooling.max_unpool2d, [POOLED, X, POOLED], HALVE),
    (pooling.avg_pool2d, [X], HALVE),
    (pooling.spread, [POOLED], {"image": (16, 16), **HALVE}),
    (resampling.resample, [X, TARGETS, TARGETS // 2, normal(64)], {"axis": 3, "length": 32}),
    (channels.channel_sum, [X], {}),
    (channels.channel_dot, [X, X], {}),
    (channels.scale_channels, [X, VECTOR, VECTOR], {}),
    (normalization.batch_moments, [X], {}),
    (normalization.batch_norm, [X, normal(2, 16) ** 2, VECTOR, VECTOR], {"eps": 1e-5}),
    (normalization.layer_norm, [ROWS, ROWS[0], ROWS[1]], {"dims": 1, "eps": 1e-5}),
    (normalization.group_norm, [X, VECTOR, VECTOR], {"groups": 4, "eps": 1e-5}),
    (normalization.standardize_backward, [ROWS, ROWS, normal(256, 1)], {"dims": 1}),
]


def recurrent(gates, states, *steps):
    """The inputs of a recurrent op, for a batch of 32 with 32 features and 64 hidden units."""
    weights = [normal(64 * gates, *columns) / 8 for columns in ([32], [64], [], [])]
    return [normal(*steps, 32, 32), *normal(states, 32, 64), *weights]


TABLE += [
    (rnn.rnn, recurrent(1, 1, 30), {"nonlinearity": "tanh"}),
    (gru.gru, recurrent(3, 1, 30), {}),
    (gru.gru_cell, recurrent(3, 1), {}),
    (lstm.lstm, recurrent(4, 2, 30), {}),
    (lstm.lstm_cell, recurrent(4, 2), {}),
]


def gain(op, inputs, options):
    """The best of several turns for each form. An op that is given arrays runs its kernel."""
    timers = [
        timeit.Timer(partial(form, *inputs, **options), timer=time.process_time)
        for form in (op.forward, op)
    ]
    repeats = [1 + int(0.01 / max(timer.timeit(1), 1e-6)) for timer in timers]
    turns = [[timer.timeit(n) / n for timer, n in zip(timers, repeats)] for _ in range(5)]
    plain, quick = np.min(turns, axis=0)
    return plain / quick


def main():
    """Print a line for each row whose op has one of the given words in its name."""
    print("| Op | First input | Gain |\n|---|---|--:|")
    for op, inputs, options in TABLE:
        if any(word in op.name for word in sys.argv[1:] or [""]):
            print(
                f"| {op.name} | {inputs[0].shape} | {gain(op, inputs, options):.2f} |", flush=True
            )


if __name__ == "__main__":
    main()
