"""Layers, a network and optimizers, in the style of CS231n's second assignment."""

import chalkgrad as cg
from chalkgrad.grading import Exercise
from chalkgrad.nn import functional as F


def normal(rng, *shapes):
    return [rng.standard_normal(shape) for shape in shapes]


def batchnorm_inputs(mode):
    def draw(rng):
        x, gamma, beta, mean = normal(rng, (6, 4), (4,), (4,), (4,))
        settings = {"mode": mode, "eps": 0.1, "momentum": 0.7}
        return x, gamma, beta, settings | {"running_mean": mean, "running_var": 1 + rng.random(4)}

    return draw


def batchnorm(x, gamma, beta, bn_param):
    mean, var = x.mean(0), x.var(0, correction=0)
    if bn_param["mode"] == "test":
        mean, var = cg.tensor(bn_param["running_mean"]), cg.tensor(bn_param["running_var"])
    return gamma * (x - mean) / (var + bn_param["eps"]).sqrt() + beta


def running_statistics(x, gamma, beta, bn_param):
    batch, old = {"running_mean": x.mean(0), "running_var": x.var(0, correction=0)}, bn_param
    return {
        k: old["momentum"] * cg.tensor(old[k]) + (1 - old["momentum"]) * batch[k] for k in batch
    }


def after_a_batch(student, x, gamma, beta, bn_param):
    student.batchnorm_forward(x, gamma, beta, bn_param)
    return bn_param


def network_inputs(rng):
    sizes = {"W1": (5, 7), "b1": (7,), "W2": (7, 6), "b2": (6,), "W3": (6, 4), "b3": (4,)}
    params = dict(zip(sizes, normal(rng, *sizes.values())))
    return 0.3 * rng.standard_normal((3, 5)), rng.integers(4, size=3), params


def network(X, y, params):
    for layer in "12":
        X = (X @ params["W" + layer] + params["b" + layer]).relu()
    penalty = sum((params["W" + layer] ** 2).sum() for layer in "123")
    return F.cross_entropy(X @ params["W3"] + params["b3"], y) + 0.5 * 0.3 * penalty


def optimizer(name, reference, **config):
    """Three steps, so that what the optimizer remembers is marked too."""

    def three_steps(student, w, gradients):
        state = dict(config)
        for dw in gradients:
            w, state = getattr(student, name)(w, dw, state)
        return w

    return Exercise(name, reference, [(4, 5), (3, 4, 5)], adapter=three_steps, wrt=())


def momentum(w, gradients):
    velocity = 0
    for dw in gradients:
        velocity = 0.8 * velocity - 0.1 * dw
        w = w + velocity
    return w


def adam(w, gradients):
    m = v = 0
    for t, dw in enumerate(gradients, start=1):
        m, v = 0.8 * m + 0.2 * dw, 0.9 * v + 0.1 * dw**2
        w = w - 0.1 * m / (1 - 0.8**t) / ((v / (1 - 0.9**t)).sqrt() + 1e-8)
    return w


EXERCISES = [
    Exercise(
        "affine",
        lambda x, w, b: x.flatten(1) @ w + b,
        [(4, 2, 3), (6, 5), (5,)],
        points={"forward": 1, "x": 1, "w": 1, "b": 1},
        hidden=[[(1, 7), (7, 2), (2,)]],
    ),
    Exercise("batchnorm", batchnorm, batchnorm_inputs("train")),
    Exercise("test mode", batchnorm, batchnorm_inputs("test"), forward="batchnorm_forward", wrt=()),
    Exercise(
        "statistics", running_statistics, batchnorm_inputs("train"), adapter=after_a_batch, wrt=()
    ),
    Exercise(
        "dropout",
        lambda x, dropout_param, mask: x * mask / dropout_param["p"],
        lambda rng: (rng.standard_normal((40, 50)), {"mode": "train", "p": 0.7}),
        keep=0.7,
    ),
    Exercise(
        "conv",
        lambda x, w, b, param: F.conv2d(x, w, b, param["stride"], param["pad"]),
        lambda rng: (*normal(rng, (2, 4, 7, 9), (6, 4, 3, 5), (6,)), {"stride": 2, "pad": 1}),
        forward="conv_forward_naive",
        backward="conv_backward_naive",
    ),
    Exercise(
        "network",
        network,
        network_inputs,
        loss="FullyConnectedNet([7, 6], 5, 4, reg=0.3, dtype=np.float64).loss",
        wrt="params",
    ),
    optimizer("sgd_momentum", momentum, learning_rate=0.1, momentum=0.8),
    optimizer("adam", adam, learning_rate=0.1, beta1=0.8, beta2=0.9, epsilon=1e-8),
]
