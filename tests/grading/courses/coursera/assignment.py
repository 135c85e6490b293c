"""A deep network with its examples in columns, in the style of Coursera's first course."""

from chalkgrad.grading import Exercise

M = 6  # examples; the course puts 1/m into the gradients of W and b
AVERAGED = {"W": 1 / M, "b": 1 / M}
SHAPES = [(3, M), (2, 3), (2, 1)]


def with_activation(name):
    return lambda rng: (*map(rng.standard_normal, SHAPES), name)


def network_inputs(rng):
    sizes = {"W1": (4, 5), "b1": (4, 1), "W2": (3, 4), "b2": (3, 1), "W3": (1, 3), "b3": (1, 1)}
    parameters = {name: 0.6 * rng.standard_normal(size) for name, size in sizes.items()}
    return rng.standard_normal((5, M)), rng.integers(2, size=(1, M)), parameters


def network(X, Y, parameters):
    for layer in "12":
        X = (parameters["W" + layer] @ X + parameters["b" + layer]).relu()
    p = (parameters["W3"] @ X + parameters["b3"]).sigmoid()
    return -(Y * p.log() + (1 - Y) * (1 - p).log()).mean()


def update_inputs(rng):
    parameters = network_inputs(rng)[2]
    return parameters, {"d" + k: rng.standard_normal(v.shape) for k, v in parameters.items()}, 0.1


EXERCISES = [
    Exercise("linear", lambda A, W, b: W @ A + b, SHAPES, gradient_scale=AVERAGED),
    Exercise(
        "linear_activation",
        lambda A_prev, W, b, activation: getattr(W @ A_prev + b, activation)(),
        with_activation("sigmoid"),
        cases=[with_activation("relu")],
        gradient_scale=AVERAGED,
    ),
    Exercise(
        "network",
        network,
        network_inputs,
        forward="L_model_forward",
        cost="compute_cost",
        backward="L_model_backward",
        wrt="parameters",
    ),
    Exercise(
        "update",
        lambda parameters, grads, rate: {
            k: v - rate * grads["d" + k] for k, v in parameters.items()
        },
        update_inputs,
        forward="update_parameters",
        wrt=(),
    ),
]
