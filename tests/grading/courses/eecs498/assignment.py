"""Static methods on PyTorch's tensors, in the style of the third assignment of EECS 498."""

from chalkgrad.grading import Exercise
from chalkgrad.nn import functional as F

ON_TORCH = {"tensors": "torch"}


def network_inputs(rng):
    sizes = {"W1": (5, 7), "b1": (7,), "W2": (7, 4), "b2": (4,)}
    params = {name: 0.5 * rng.standard_normal(size) for name, size in sizes.items()}
    return rng.standard_normal((3, 5)), rng.integers(4, size=3), params


def network(X, y, params):
    scores = (X @ params["W1"] + params["b1"]).relu() @ params["W2"] + params["b2"]
    return F.cross_entropy(scores, y) + 0.3 * sum((params[W] ** 2).sum() for W in ("W1", "W2"))


def two_steps(student, w, first, second):
    w, config = student.sgd_momentum(w, first, {"learning_rate": 0.1, "momentum": 0.8})
    return student.sgd_momentum(w, second, config)


EXERCISES = [
    Exercise(
        "linear",
        lambda x, w, b: x.flatten(1) @ w + b,
        [(4, 2, 3), (6, 5), (5,)],
        forward="Linear.forward",
        backward="Linear.backward",
        forward_share=0.5,
        **ON_TORCH,
    ),
    Exercise("relu", lambda x: x.relu(), [(4, 5)], layer="ReLU", **ON_TORCH),
    Exercise(
        "network",
        network,
        network_inputs,
        loss="TwoLayerNet(5, 7, 4, reg=0.3, dtype=torch.float64, device='cpu').loss",
        wrt="params",
        **ON_TORCH,
    ),
    Exercise(
        "momentum",
        lambda w, first, second: w - 0.1 * (1.8 * first + second),
        [(4, 5)] * 3,
        adapter=two_steps,
        wrt=(),
        **ON_TORCH,
    ),
]
