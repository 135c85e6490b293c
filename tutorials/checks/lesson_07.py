"""Minibatches and optimizers."""

import numpy as np

from ...autograd import creation, grad, tensor
from ...optim import Adam
from ...utils.data import DataLoader
from ..exercise import close, exercise, numbers, require, require_close


@exercise("A short batch is a step too. The error falls with the square root of the batch size.")
def exercise_1(steps_in_10_epochs, calmer_batch_size):
    steps = 10 * len(DataLoader(range(50_000), batch_size=128))
    require(not close(steps_in_10_epochs, steps - 10), "Each epoch's short batch is missing.")
    require_close(steps_in_10_epochs, steps, "steps_in_10_epochs")
    size = numbers(calmer_batch_size, "calmer_batch_size")
    require(size > 128, "A smaller error takes a larger batch.")
    gain = np.sqrt(size / 128)
    require(close(gain, 3), f"That batch size makes the error {gain:.3g} times smaller.")


@exercise("Draw `rng.permutation(len(x))` once. Cut it into slices, and index x and y with each.")
def exercise_2(minibatches):
    rng = np.random.default_rng(0)
    for count, sizes in [(23, [5, 5, 5, 5, 3]), (20, [5, 5, 5, 5])]:
        labels = np.arange(count)
        rows = np.stack([labels, -labels], axis=1)
        groups = []
        for _ in range(2):
            batches = minibatches(rows.copy(), labels.copy(), 5, rng)
            require(batches is not None, "The function returned None. Is a `return` missing?")
            xs, ys = zip(*batches)
            got = sorted((len(batch) for batch in ys), reverse=True)
            require(got == sizes, f"{count} examples should give batches of {sizes}, not {got}.")
            order = np.concatenate(ys)
            require(close(np.sort(order), labels), "An epoch must hold each example exactly once.")
            require(close(np.concatenate(xs), rows[order]), "The examples have lost their labels.")
            groups.append({frozenset(numbers(batch)) for batch in ys})
        require(groups[0] != groups[1], "Two epochs had the same batches. Shuffle, and then cut.")


@exercise("For one example, dW[j, k] = x[j] * dout[k]. That is `np.outer`; do it for each row.")
def exercise_3(per_sample_dW):
    rng = np.random.default_rng(0)
    x, dout = rng.normal(size=(5, 3)), rng.normal(size=(5, 4))
    W = creation.zeros(3, 4, dtype=x.dtype, requires_grad=True)
    expected = np.array([numbers(grad(row @ W @ upstream, W)[0]) for row, upstream in zip(x, dout)])
    got = per_sample_dW(x, dout)
    require(not close(got, expected.sum(0)), "That is their sum. Keep the examples apart.")
    require_close(got, expected, "The result")


@exercise("Update m and s first. Use the corrected means for the step, but return the plain ones.")
def exercise_4(adam_step):
    rng = np.random.default_rng(0)
    for betas, eps in [((0.9, 0.999), 1e-8), ((0.5, 0.8), 0.1)]:
        w, m, s = rng.normal(size=4), np.zeros(4), np.zeros(4)
        weight = tensor(w, requires_grad=True)
        adam = Adam([weight], lr=0.1, betas=betas, eps=eps)
        for t in range(1, 4):
            g = rng.normal(size=4)
            weight.grad = tensor(g)
            adam.step()
            w, m, s = adam_step(w, g, m, s, t, 0.1, *betas, eps)
            when = f"After step {t}, with beta1 = {betas[0]}, beta2 = {betas[1]} and eps = {eps},"
            require_close(m, adam.state[weight]["exp_avg"], f"{when} m")
            require_close(s, adam.state[weight]["exp_avg_sq"], f"{when} s")
            require(close(w, weight), f"{when} m and s are right, but w is not.")
