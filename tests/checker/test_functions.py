"""NumPy functions, in the forms that the courses use."""

import numpy as np
import pytest

from chalkgrad.autograd.support.errors import InputError
from chalkgrad.checker import check_backward, check_loss, check_network


def normal(*shapes):
    rng = np.random.default_rng(0)
    return [rng.normal(size=shape) for shape in shapes]


def affine_forward(x, w, b):
    return x @ w + b, (x, w)


def affine_backward(dout, cache):
    x, w = cache
    return dout @ w.T, x.T @ dout, dout.sum(0)


AFFINE = normal((4, 5), (5, 3), (3,))


@pytest.mark.parametrize(
    ("wrt", "right"),
    [(None, "dx dw db"), ("w", "dw"), (2, "db"), (["x", 2], "dx db"), (range(3), "dx dw db")],
)
def test_wrt_takes_positions_and_names(wrt, right):
    assert check_backward(affine_forward, affine_backward, AFFINE, wrt).right == tuple(
        right.split()
    )


def test_inputs_by_name():
    inputs = dict(zip("bwx", AFFINE[::-1]))
    assert check_backward(affine_forward, affine_backward, inputs).right == ("dx", "dw", "db")


@pytest.mark.parametrize("wrt", [3, "W", -1])
def test_an_unknown_input_is_the_callers_mistake(wrt):
    with pytest.raises(InputError, match="x, w and b"):
        check_backward(affine_forward, affine_backward, AFFINE, wrt)


def test_a_gradient_that_never_came_back_is_not_passed_over():
    def backward(dout, cache):
        return affine_backward(dout, cache)[:2]

    report = check_backward(affine_forward, backward, AFFINE)
    assert (report.ok, report.right) == (False, ("dx", "dw"))
    assert "No gradient came back for b" in report.undecided
    assert check_backward(affine_forward, backward, AFFINE, ("x", "w"))
    assert "but 2 came back" in check_backward(affine_forward, backward, AFFINE, (0, 1, 2)).error


def test_only_masks_and_settings_of_a_layer_may_go_without_a_gradient():
    def backward(dout, factor):
        return dout * factor

    x, other = normal((4,), (4,))
    assert check_backward(lambda x, mask: (x * mask, mask), backward, (x, other))
    assert check_backward(lambda x, beta: (x * beta, beta), backward, (x, 2.0))
    assert check_backward(lambda x, gate: (x * gate, gate), backward, (x, other)).undecided


@pytest.mark.parametrize("b", [2.0, np.ones(1)])
def test_a_loss_needs_gradients_for_its_parameters_but_not_its_data(b):
    w, X = normal((3,), (3, 5))
    assert check_loss(lambda w, X: (np.sum(w @ X), {"dw": X.sum(1)}), (w, X))
    report = check_loss(lambda w, b, X: (np.sum(w @ X + b), {"dw": X.sum(1)}), (w, b, X))
    assert "No gradient came back for b." in report.undecided

    functions = lambda w, b, X: (w @ X + b, X), lambda out: out.sum(), lambda X: {"dw": X.sum(1)}
    assert check_network(*functions, w=w, b=b, X=X).undecided
    assert check_network(*functions, w=w, b=b, X=X, wrt="w")


@pytest.mark.parametrize(
    ("forward", "backward", "message"),
    [
        (lambda x: x, lambda dout, cache: dout, "should return (out, cache)"),
        (lambda x: (None, None), lambda dout, _: dout, "NoneType"),
        (lambda x: (x, None), lambda dout, _: None, "return missing"),
        (lambda x: (x, None), lambda dout, _: "dx", "dx should be an array"),
        (lambda x: (x, None), lambda dout, _: {"dy": dout}, "'dy'"),
        (lambda x: (x, None), lambda dout, cache, more: dout, "more"),
    ],
)
def test_a_broken_convention_is_explained(forward, backward, message):
    report = check_backward(forward, backward, normal((2, 3)))
    assert not report.ok
    assert message in report.error


def test_whole_numbers_have_a_gradient_when_asked_for():
    assert check_backward(lambda x: (x**2, x), lambda dout, x: 2 * x * dout, np.arange(4), 0)


def test_a_dict_of_settings_may_be_changed_by_the_code():
    def forward(x, param):
        param["running_mean"] += x.mean(0)
        param["calls"] = param.get("calls", 0) + 1
        return x * param["calls"] * param["gain"], param["gain"]

    param = {"running_mean": np.zeros(3), "gain": 0.5, "mode": "train"}
    report = check_backward(forward, lambda dout, gain: dout * gain, (*normal((4, 3)), param))
    assert report.ok
    assert report.notes == ()
    assert "calls" not in param
    assert not param["running_mean"].any()


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("fault", [None, "upstream-ignored"])
def test_several_outputs(nested, fault):
    def forward(x, c):
        outs = np.tanh(c + x), c + x
        return (outs, outs[0]) if nested else (*outs, outs[0])

    def backward(dh, dc, h):
        total = dh * (1 - h**2) + (0 if fault else dc)
        return total, total

    assert check_backward(forward, backward, normal((2, 3), (2, 3))).fault == fault


def test_a_loss_whose_backward_takes_only_the_cache():
    def forward(prediction, target):
        return np.sum((prediction - target) ** 2), prediction - target

    assert check_backward(forward, lambda error: 2 * error, normal((4,), (4,))).right == (
        "dprediction",
    )


def linear_forward(A_prev, W, b, activation):
    return np.tanh(W @ A_prev + b), (A_prev, W, b)


def linear_backward(dA, cache, activation):
    assert activation == "tanh"
    A_prev, W, b = cache
    dZ, m = dA * (1 - np.tanh(W @ A_prev + b) ** 2), A_prev.shape[1]
    return W.T @ dZ, dZ @ A_prev.T / m, dZ.sum(1, keepdims=True) / m


def test_courseras_one_over_m():
    inputs = (*normal((3, 5), (2, 3), (2, 1)), "tanh")
    assert check_backward(linear_forward, linear_backward, inputs, convention="coursera")
    assert 'convention="coursera"' in str(check_backward(linear_forward, linear_backward, inputs))

    def forgetful(dA, cache, activation):
        dA_prev, dW, db = linear_backward(dA, cache, activation)
        return dA_prev, 5 * dW, db

    report = check_backward(linear_forward, forgetful, inputs, convention="coursera")
    assert (report.wrong_names, report.fault) == (("W",), "scale")
    assert "5 times too large" in report.findings[0].hint


def network_forward(X, parameters):
    caches = [X]
    for n in (1, 2, 3):
        caches.append(np.tanh(parameters[f"W{n}"] @ caches[-1] + parameters[f"b{n}"]))
    return caches[-1], caches


def cost(AL, Y):
    return np.sum((AL - Y) ** 2) / 2


def network_backward(broken):
    def backward(AL, Y, caches, parameters):
        grads, dA = {}, AL - Y
        for n in (3, 2, 1):
            dZ = dA * (1 - caches[n] ** (1 if n == broken else 2))
            grads[f"dw{n}"], grads[f"db{n}"] = dZ @ caches[n - 1].T, dZ.sum(1, keepdims=True)
            grads[f"dA{n - 1}"] = dA = parameters[f"W{n}"].T @ dZ
        return grads

    return backward


@pytest.mark.parametrize("broken", [None, 1, 2, 3])
def test_a_network_names_the_wrong_layer_nearest_the_loss(broken):
    X, Y, *arrays = normal((3, 6), (2, 6), (2, 4), (2, 1), (4, 3), (4, 1), (4, 4), (4, 1))
    parameters = dict(zip(["W3", "b3", "W1", "b1", "W2", "b2"], arrays))
    backward = network_backward(broken)
    report = check_network(network_forward, cost, backward, X=X, Y=Y, parameters=parameters)
    assert report.ok == (broken is None), str(report)
    assert report.layer == (broken and f"layer {broken}")
    assert len(report.right) == 6 - 2 * (broken or 0)


def test_a_network_says_which_input_it_lacks():
    with pytest.raises(InputError, match="Y"):
        check_network(network_forward, cost, network_backward(None), X=np.ones(1), parameters={})


PACKINGS = {
    "dict": (lambda w, b: {"W": w, "b": b}, lambda dw, db: {"W": dw, "b": db}),
    "d-dict": (lambda w, b: {"W": w, "b": b}, lambda dw, db: {"db": db, "dW": dw}),
    "list": (lambda w, b: [w, b], lambda dw, db: [dw, db]),
    "tuple": (lambda w, b: (w, b), lambda dw, db: (dw, db)),
    "layers": (lambda w, b: [(w, b)], lambda dw, db: [(dw, db)]),
}


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("wrt", [None, "params"])
@pytest.mark.parametrize("fault", [None, "sign"])
def test_loss_and_gradients(packing, wrt, fault):
    pack, pack_gradients = PACKINGS[packing]

    def loss(x, params, y, reg):
        params = params[0] if packing == "layers" else params
        w, b = params.values() if isinstance(params, dict) else params
        error = x @ w + b - y
        db = error.sum(0) * (-1 if fault else 1)
        return (np.sum(error**2) + reg * np.sum(w**2)) / 2, pack_gradients(
            x.T @ error + reg * w, db
        )

    x, w, b, y = normal((4, 5), (5, 3), (3,), (4, 3))
    report = check_loss(loss, (x, pack(w, b), y, 0.1), wrt)
    assert (report.fault, report.wrong_inputs) == (fault, (1,) if fault else ()), str(report)
    assert len(report.right) == (1 if fault else 2)


def test_a_parameter_missing_from_the_dict_is_wrong():
    def loss(params):
        return params["W"] @ params["b"], {"dW": params["b"]}

    report = check_loss(loss, dict(zip("Wb", normal((3,), (3,)))))
    assert (report.wrong_names, report.fault) == (("b",), "zero")


def test_gradients_before_the_cost():
    def propagate(w, b, X):
        return {"dw": X.sum(1), "db": X.shape[1]}, np.sum(w @ X + b)

    w, X = normal((3,), (3, 5))
    assert check_loss(propagate, (w, 2.0, X)).right == ("dw", "db")


def test_whole_numbers_are_checked_when_a_gradient_comes_back_for_them():
    x = np.arange(20).reshape(4, 5)
    assert check_backward(affine_forward, affine_backward, (x, *AFFINE[1:])).right == (
        "dx",
        "dw",
        "db",
    )
    assert check_loss(lambda x: (x**3, x**2), 2).fault == "scale"
    report = check_loss(lambda w, b: (w.sum() * b, {"dw": np.full(3, b), "db": 0}), (AFFINE[2], 2))
    assert report.wrong_names == ("b",)


def test_a_list_of_plain_numbers():
    def rosenbrock(p):
        x, y = p
        return (1 - x) ** 2 + (y - x**2) ** 2, np.array(
            [2 * (x - 1) - 4 * x * (y - x**2), y - x**2]
        )

    assert check_loss(rosenbrock, ([0.3, -1.2],)).wrong_names == ("p[1]",)


@pytest.mark.parametrize(("factor", "fault"), [(2, None), (1, "scale")])
def test_a_loss_method_whose_model_holds_the_parameters(factor, fault):
    class Model:
        def __init__(self):
            self.params, self.calls = {"W1": np.arange(6.0).reshape(3, 2)}, 0

        def loss(self, X, y=None):
            self.calls += 1
            error = X @ self.params["W1"] - y
            return np.sum(error**2), {"W1": factor * X.T @ error}

    model = Model()
    report = check_loss(model.loss, (np.eye(3), np.ones((3, 2), int)))
    assert (report.ok, report.fault, model.calls) == (fault is None, fault, 0)


def test_a_backward_that_takes_the_cache_first():
    assert check_backward(lambda x: (x**3, x), lambda cache, d: 3 * cache**2 * d, np.arange(1.0, 4))
