"""Time single ops, forward and backward, against PyTorch on one thread: small and large.

python benchmarks/ops.py [NAME ...]
"""

import sys

import numpy as np
import torch
from measure import seconds_per_step
from threadpoolctl import threadpool_limits

import chalkgrad

SIZES = {"small": (16, 16), "large": (512, 512)}
UNARY = "exp log log1p sqrt abs sin tanh sigmoid relu erf sum mean var std norm max tril flatten"


def assignment(T, a, b):
    """A recorded write."""
    y = a.clone()
    y[1:] = b[:-1]
    return y


OPS = {  # each takes the engine and two matrices
    **{name: lambda T, a, b, name=name: getattr(a, name)() for name in UNARY.split()},
    "add": lambda T, a, b: a + b,
    "add a row": lambda T, a, b: a + b[0],
    "mul": lambda T, a, b: a * b,
    "div": lambda T, a, b: a / b,
    "square": lambda T, a, b: a**2,
    "cube": lambda T, a, b: (a - 1) ** 3,
    "pow": lambda T, a, b: a**b,
    "clamp": lambda T, a, b: a.clamp(0.8, 1.2),
    "maximum": lambda T, a, b: T.maximum(a, b),
    "where": lambda T, a, b: T.where(a > b, a, b),
    "masked_fill": lambda T, a, b: a.masked_fill(b > 1, 0),
    "matmul": lambda T, a, b: a @ b,
    "bmm": lambda T, a, b: a.view(-1, 16, 16) @ b.view(-1, 16, 16),
    "einsum": lambda T, a, b: T.einsum("ij,kj->ik", a, b),
    "sum(0)": lambda T, a, b: a.sum(0),
    "sum(1)": lambda T, a, b: a.sum(1),
    "sum of 4s": lambda T, a, b: a.view(-1, 4).sum(1),
    "prod(1)": lambda T, a, b: a.prod(1),
    "var(1)": lambda T, a, b: a.var(1),
    "max(1)": lambda T, a, b: a.max(1).values,
    "cumsum": lambda T, a, b: a.cumsum(1),
    "softmax": lambda T, a, b: a.softmax(1),
    "softmax of 8s": lambda T, a, b: a.view(-1, 8).softmax(1),
    "log_softmax": lambda T, a, b: a.log_softmax(1),
    "logsumexp": lambda T, a, b: a.logsumexp(1),
    "sort": lambda T, a, b: a.sort(1).values,
    "topk": lambda T, a, b: a.topk(5).values,
    "transpose": lambda T, a, b: a.T.contiguous(),
    "cat": lambda T, a, b: T.cat([a, b], 1),
    "stack": lambda T, a, b: T.stack([a, b]),
    "unbind, stack": lambda T, a, b: T.stack(a.unbind()),
    "repeat": lambda T, a, b: a.repeat(2, 2),
    "pad": lambda T, a, b: T.nn.functional.pad(a, (1, 1, 1, 1)),
    "slice": lambda T, a, b: a[1:, ::2],
    "rows by index": lambda T, a, b: a[b.detach()[0].argsort()],
    "mask index": lambda T, a, b: a[b > 1],
    "gather": lambda T, a, b: a.gather(1, b.argmax(1, keepdim=True)),
    "assignment": assignment,
}


def stepper(T, call, shape):
    """A function that runs `call` forward and backward once."""
    arrays = np.random.default_rng(0).uniform(0.5, 1.5, (2, *shape)).astype(np.float32)
    a, b = (T.tensor(array, requires_grad=True) for array in arrays)
    upstream = T.rand(tuple(call(T, a, b).shape))

    def step():
        a.grad = b.grad = None
        call(T, a, b).backward(upstream)

    return step


def speed_up(make_step, seconds=0.05):
    """PyTorch's time over ours, each the best of two turns. `make_step` takes the engine."""
    torch.set_num_threads(1)
    steps = [make_step(T) for T in (torch, chalkgrad)]
    with threadpool_limits(1):
        turns = [[seconds_per_step(step, seconds, seconds / 5) for step in steps] for _ in range(2)]
    theirs, ours = np.min(turns, 0)
    return theirs / ours


def main():
    """Print each op's speed-up over PyTorch."""
    print(f"| Op | {' | '.join(SIZES)} |\n|---|--:|--:|")
    for name in sys.argv[1:] or OPS:
        ratios = [speed_up(lambda T, s=s, n=name: stepper(T, OPS[n], s)) for s in SIZES.values()]
        print(f"| {name} | {' | '.join(f'{ratio:.2f}' for ratio in ratios)} |", flush=True)


if __name__ == "__main__":
    main()
