"""Print how many times quicker each kernel is than its op's plain forward.

Usage: OPENBLAS_NUM_THREADS=1 python benchmarks/kernels.py [WORD ...]
"""

import sys
import time
import timeit
from functools import partial

import numpy as np

from chalkgrad.autograd.ops import arithmetic, choices

rng = np.random.default_rng(0)


def normal(*shape):
    """Random float32 numbers."""
    return rng.standard_normal(shape, np.float32)


TABLE = [  # the op, its inputs, and its options
    (arithmetic.pow_, [normal(256, 256), 3], {}),
    (choices.relu, [normal(256, 256)], {}),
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
