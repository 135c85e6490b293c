"""Layers that are classes."""

import numpy as np
import pytest

from chalkgrad.autograd.support.errors import InputError
from chalkgrad.checker import check_layer


def normal(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape)


class Linear:
    def __init__(self, inputs, outputs, spelling="dLd{}", reduce=np.sum):
        self.W, self.b = normal(inputs, outputs), np.zeros(outputs)
        self.spelling, self.reduce = spelling, reduce

    def forward(self, A):
        self.A = A
        return A @ self.W + self.b

    def backward(self, dLdZ):
        for name, gradient in {"W": self.A.T @ dLdZ, "b": self.reduce(dLdZ, axis=0)}.items():
            if self.spelling == "grads":
                self.grads = getattr(self, "grads", {}) | {name: gradient}
            elif self.spelling:
                attribute = self.spelling.format(name)
                setattr(self, attribute, getattr(self, attribute, 0) + gradient)
        return dLdZ @ self.W.T


class Tanh:
    def __init__(self, power=2):
        self.power = power

    def forward(self, x):
        self.out = np.tanh(x)
        return self.out

    def backward(self, dout):
        return dout * (1 - self.out**self.power)


class SquaredError:
    def forward(self, A, Y):
        self.error = A - Y
        return np.sum(self.error**2)

    def backward(self):
        return 2 * self.error


@pytest.mark.parametrize("spelling", ["d{}", "dLd{}", "grad_{}", "{}_grad", "grads"])
def test_the_usual_names_for_stored_gradients(spelling):
    assert check_layer(Linear(5, 3, spelling), normal(4, 5)).right == ("dA", "dW", "db")
    report = check_layer(Linear(5, 3, spelling, np.mean), normal(4, 5))
    assert (report.wrong_names, report.fault) == (("b",), "scale")


def test_a_used_layer_is_checked_afresh_and_left_as_it_was():
    layer = Linear(5, 3)
    layer.backward(layer.forward(normal(2, 5)))
    before = {name: np.copy(value) for name, value in vars(layer).items()}
    assert check_layer(layer, normal(4, 5)).right == ("dA", "dW", "db")
    assert all(np.array_equal(value, before[name]) for name, value in vars(layer).items())


def test_parameters_without_a_stored_gradient_are_not_passed():
    report = check_layer(Linear(5, 3, spelling=None), normal(4, 5))
    assert not report.ok
    assert "W and b" in report.undecided


def test_params_and_grads_dicts():
    class Scale:
        def __init__(self):
            self.params, self.grads = {"gain": normal(3)}, {}

        def forward(self, x):
            self.x = x
            return x * self.params["gain"]

        def backward(self, dout):
            self.grads["gain"] = -(dout * self.x).sum(0)
            return dout * self.params["gain"]

    report = check_layer(Scale(), normal(4, 3))
    assert (report.wrong_names, report.fault) == (("gain",), "sign")


def test_a_backward_that_takes_the_input_again():
    class Square:
        def forward(self, input):
            return input**2

        def backward(self, input, grad_output):
            return 2 * input * grad_output

    assert check_layer(Square(), normal(4, 3))


def test_a_loss_takes_no_upstream_gradient():
    assert check_layer(SquaredError(), (normal(4, 3), normal(4, 3) + 1)).right == ("dA",)


@pytest.mark.parametrize(("power", "layer"), [(2, None), (1, "layers[1] (Tanh)")])
def test_in_a_list_of_layers_the_wrong_one_is_named(power, layer):
    layers = [Linear(5, 4), Tanh(power), Linear(4, 3), Tanh(), SquaredError()]
    report = check_layer(layers, (normal(6, 5), normal(6, 3)))
    assert (report.ok, report.layer) == (layer is None, layer), str(report)


def test_in_a_model_the_wrong_layer_nearest_the_loss_is_named():
    class Model:
        def __init__(self):
            self.first, self.act, self.last = Linear(5, 4), Tanh(power=1), Linear(4, 3)

        def forward(self, x):
            return self.last.forward(self.act.forward(self.first.forward(x)))

        def backward(self, dout):
            self.first.backward(self.act.backward(self.last.backward(dout)))

    report = check_layer(Model(), normal(6, 5))
    assert (report.layer, report.wrong_names) == ("first", ("first.W", "first.b"))


def test_a_class_is_not_a_layer():
    with pytest.raises(InputError, match="instance"):
        check_layer(Tanh, normal(3))


def test_the_cache_of_an_earlier_call_is_no_parameter():
    class Storing(Linear):
        def backward(self, dLdZ):
            self.dLdA = super().backward(dLdZ)
            return self.dLdA

    layer = Storing(5, 3)
    layer.backward(layer.forward(normal(4, 5)))
    report = check_layer(layer, normal(4, 5))
    assert (report.ok, report.right) == (True, ("dA", "dW", "db"))


def test_a_backward_that_returns_every_gradient():
    class Returning(Linear):
        def backward(self, dLdZ):
            return dLdZ @ self.W.T, self.A.T @ dLdZ, dLdZ.sum(0)

    report = check_layer(Returning(5, 3), normal(4, 5))
    assert (report.ok, report.right) == (True, ("dA", "dW", "db"))


def test_an_embedding_with_a_parameter_object():
    class Parameter:
        def __init__(self, data):
            self.data, self.grad = data, np.zeros_like(data)

    class Embedding:
        def __init__(self):
            self.table = Parameter(normal(5, 3))

        def forward(self, ids):
            self.ids = ids
            return self.table.data[ids]

        def backward(self, dout):
            self.table.grad[self.ids] += dout

    report = check_layer(Embedding(), np.array([1, 3, 1]))
    assert (report.wrong_names, report.fault) == (("table",), "overwrite")


class Descending:
    def __init__(self, inputs, outputs, bug=None):
        self.weights, self.bias, self.bug = normal(inputs, outputs), np.zeros(outputs), bug

    def forward(self, x):
        self.x = x
        return x @ self.weights + self.bias

    def backward(self, dout, learning_rate):
        dx = dout @ self.weights.T
        self.weights -= learning_rate * self.x.T @ dout
        self.bias = self.bias + (1 if self.bug == "ascends" else -1) * learning_rate * dout.sum(0)
        return dout @ self.weights.T if self.bug == "updates first" else dx


def test_a_backward_that_updates_its_own_weights():
    layer = Descending(5, 3)
    assert check_layer(layer, normal(4, 5)).right == ("dx", "dweights", "dbias")
    assert np.array_equal(layer.weights, normal(5, 3))
    assert check_layer([layer, Tanh(), Linear(3, 2), Descending(2, 2)], normal(4, 5))
    report = check_layer(Descending(5, 3, "ascends"), normal(4, 5))
    assert (report.wrong_names, report.fault) == (("bias",), "sign")


def test_weights_that_are_updated_before_they_are_used():
    report = check_layer([Descending(5, 3, "updates first"), Tanh()], normal(4, 5))
    assert (report.layer, report.wrong_names) == ("layers[0] (Descending)", ("x",))
    assert "already updated" in report.cause


@pytest.mark.parametrize(("sign", "fault"), [(1, None), (-1, "sign")])
def test_results_that_are_stored_and_not_returned(sign, fault):
    class Storing(Linear):
        def forward(self, inputs):
            self.output = super().forward(inputs)

        def backward(self, dvalues):
            self.dinputs = sign * super().backward(dvalues)

    assert check_layer(Storing(5, 3), normal(4, 5)).fault == fault
    assert check_layer([Linear(5, 5), Storing(5, 3)], normal(4, 5)).fault == fault


class Silent(Linear):
    def backward(self, dLdZ):
        super().backward(dLdZ)


@pytest.mark.parametrize("wrt", [None, "A", ("A", "W", "b")])
def test_a_layer_that_gives_no_input_gradient_is_not_passed(wrt):
    report = check_layer(Silent(5, 3), normal(4, 5), wrt)
    assert not report.ok and "No gradient came back for A" in report.undecided


def test_only_a_first_layer_may_give_no_input_gradient():
    x = normal(4, 5)
    assert check_layer(Silent(5, 3), x, wrt=("W", "b"))
    assert check_layer([Silent(5, 4), Linear(4, 3)], x)
    assert check_layer([Tanh(), Silent(5, 3)], x)
    assert "layers[1] (Silent) gives no" in check_layer([Linear(5, 4), Silent(4, 3)], x).error


@pytest.mark.parametrize(("width", "is_network"), [(2, True), (5, False)])
def test_a_network_may_give_none_but_a_block_may_not(width, is_network):
    class Stack:
        def __init__(self):
            self.first, self.second = Linear(5, 3), Linear(3, width)

        def forward(self, x):
            return self.second.forward(self.first.forward(x))

        def backward(self, dout):
            self.first.backward(self.second.backward(dout))

    report = check_layer(Stack(), normal(4, 5))
    assert report.ok == is_network and "No gradient came back for x" in str(report)


@pytest.mark.parametrize("kind", ["torch", "chalkgrad", "integers", "float"])
@pytest.mark.parametrize("name", ["b", "shift"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_parameter_is_checked_whatever_its_type(kind, name, sign):
    if kind in ("torch", "chalkgrad"):
        value = pytest.importorskip(kind).ones(3)
    else:
        value = np.array([1, 2, 3]) if kind == "integers" else 0.5

    class Shift:
        def __init__(self):
            self.eps = 0.5
            setattr(self, name, value)

        def forward(self, x):
            return x + np.asarray(getattr(self, name)) + self.eps

        def backward(self, dout):
            setattr(self, f"d{name}", sign * dout.sum(None if kind == "float" else 0))
            return dout

    report = check_layer(Shift(), np.arange(6.0).reshape(2, 3))
    assert (report.ok, report.wrong_names) == ((True, ()) if sign == 1 else (False, (name,)))


def test_a_parameter_that_is_read_from_a_closure_is_never_passed():
    b = np.ones(3)

    class Shift:
        def __init__(self):
            self.b = b

        def forward(self, x):
            return x + b

        def backward(self, dout):
            self.db = -dout.sum(0)
            return dout

    assert "does not change with b" in check_layer(Shift(), normal(2, 3)).undecided


def test_settings_and_caches_are_not_taken_for_parameters():
    class Scale:
        def __init__(self):
            self.beta, self.order, self.x = 2.0, np.array([2, 0, 1]), 0

        def forward(self, x):
            self.x = x
            return self.beta * x

        def backward(self, dout):
            self.dx = self.beta * dout
            return self.dx

    assert check_layer(Scale(), np.arange(6.0).reshape(2, 3)).ok
