"""The same networks for HIPS autograd and MyGrad, which have NumPy's names and no layers."""

import numpy as np

from .job import MLPS, XOR, Job, batch, mlp_weights, weights


def differentiator(engine):
    """The engine's NumPy, and a function from (loss, arrays) to the arrays' gradients."""
    if engine.__name__ == "autograd":
        return engine.numpy, lambda loss, arrays: engine.grad(loss)(arrays)
    engine.turn_memory_guarding_off()

    def gradients(loss, arrays):
        leaves = [engine.tensor(array, copy=False) for array in arrays]
        loss(leaves).backward()
        return [leaf.grad for leaf in leaves]

    return engine, gradients


def training(gradients, loss, arrays, adam):
    """Adam, or SGD with momentum, in place."""
    first, second = ([np.zeros_like(array) for array in arrays] for _ in range(2))

    def step():
        for w, g, m, v in zip(arrays, gradients(loss, arrays), first, second):
            m *= 0.9
            m += 0.1 * g
            if adam:
                v *= 0.999
                v += 0.001 * g * g
            w -= 1e-6 * (m / (np.sqrt(v) + 1e-8) if adam else m)

    return Job(lambda: gradients(loss, arrays), step)


def cross_entropy(xp, logits, labels):
    """The logits here are small, so no shift is needed."""
    picked = logits[np.arange(len(labels)), labels]
    return xp.mean(xp.log(xp.sum(xp.exp(logits), axis=1)) - picked)


def dense(x, parameters, activation):
    """Linear layers, with an activation between each two."""
    for w, b in zip(parameters[:-2:2], parameters[1:-2:2]):
        x = activation(x @ w.T + b)
    return x @ parameters[-2].T + parameters[-1]


def mlp(engine, row):
    """B, C1 and C2."""
    (xp, gradients), (sizes, size) = differentiator(engine), MLPS[row]
    x, y = XOR if row == "B" else batch(size, sizes[0])

    def loss(parameters):
        if row == "B":
            return xp.mean((dense(x, parameters, xp.tanh) - y) ** 2)
        return cross_entropy(xp, dense(x, parameters, lambda z: xp.maximum(z, 0)), y)

    return training(gradients, loss, mlp_weights(sizes), adam=row != "B")


def lenet(mygrad):
    """D, for MyGrad only: HIPS autograd has no pooling."""
    (xp, gradients), (x, y), nnet = differentiator(mygrad), batch(64, 1, 28, 28), mygrad.nnet
    dense_shapes = [(120, 400), (120,), (84, 120), (84,), (10, 84), (10,)]

    def stage(h, w, b, padding):
        z = nnet.conv_nd(h, w, stride=1, padding=padding) + b.reshape(-1, 1, 1)
        return nnet.max_pool(nnet.relu(z), (2, 2), 2)

    def loss(p):
        h = stage(stage(x, p[0], p[1], 2), p[2], p[3], 0).reshape(64, 400)
        return cross_entropy(xp, dense(h, p[4:], nnet.relu), y)

    arrays = weights([(6, 1, 5, 5), (6,), (16, 6, 5, 5), (16,), *dense_shapes])
    return training(gradients, loss, arrays, adam=False)


def lstm(engine):
    """F, as a loop over the steps."""
    (xp, gradients), (x, y) = differentiator(engine), batch(32, 50, 64)

    def loss(p):
        h = c = np.zeros((32, 128), np.float32)
        for t in range(50):
            z = x[:, t] @ p[0].T + h @ p[1].T + p[2] + p[3]
            i, f, g, o = (z[:, 128 * k : 128 * (k + 1)] for k in range(4))
            c = c / (1 + xp.exp(-f)) + xp.tanh(g) / (1 + xp.exp(-i))
            h = xp.tanh(c) / (1 + xp.exp(-o))
        return cross_entropy(xp, dense(h, p[4:], None), y)

    arrays = weights([(512, 64), (512, 128), (512,), (512,), (10, 128), (10,)])
    return training(gradients, loss, arrays, adam=True)


WORKLOADS = {
    "B": lambda engine: mlp(engine, "B"),
    "C1": lambda engine: mlp(engine, "C1"),
    "C2": lambda engine: mlp(engine, "C2"),
    "D": lenet,
    "F": lstm,
}
