"""Code is known by what it does. Each shape passes when right, and fails with a planted mistake."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chalkgrad.checker import check_backward, check_layer, check_loss


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape)


class Dense:
    """Square, so that no shape tells the arrays apart. A `slip` other than 1 spoils dK."""

    def __init__(self, slip):
        self.K, self.slip = normal(3, 3), slip

    def forward(self, x):
        self.x = x
        return x @ self.K

    def gradients(self, up):
        return up @ self.K.T, self.x.T**self.slip @ up


class StoresUnderAnyName(Dense):
    def backward(self, up):
        self.blame, self.k_change = self.gradients(up)


class ReturnsTheInputsLast(Dense):
    def backward(self, up):
        dx, dK = self.gradients(up)
        return {"dK": dK}, dx


class HoldsItsRate(Dense):
    def backward(self, up):
        dx, dK = self.gradients(up)
        self.K -= 0.03 * dK
        return dx


class CallsItsRateAlpha(Dense):
    def backward(self, up, alpha):
        dx, dK = self.gradients(up)
        self.K = self.K - alpha * dK
        return dx


class HasRunWithMomentum(Dense):
    def __init__(self, slip):
        super().__init__(slip)
        self.velocity = normal(3, 3, seed=4)

    def backward(self, up):
        dx, dK = self.gradients(up)
        self.velocity = 0.9 * self.velocity - 0.1 * dK
        self.K += self.velocity
        return dx


class TakesAdamsStep(Dense):
    def backward(self, up):
        dx, dK = self.gradients(up)
        self.m, self.v = 0.1 * dK, 0.001 * dK**2
        self.K -= 0.01 * self.m / np.sqrt(self.v + 1e-8)
        return dx


class HandsOnToAnOptimizer(Dense):
    class Signs:
        def update(self, gradient, weight):
            return weight - np.sign(gradient)

    def __init__(self, slip):
        super().__init__(slip)
        self.optimizer = self.Signs()

    def backward(self, up):
        dx, dK = self.gradients(up)
        self.K = self.optimizer.update(dK, self.K)
        return dx


class KeepsListsBesideItsAttribute(Dense):
    def __init__(self, slip):
        super().__init__(slip)
        self.params, self.grads = [self.K], [np.ones((3, 3))]

    def backward(self, up):
        dx, dK = self.gradients(up)
        self.grads[0] += dK
        return dx


class IsLazyAndStacksItsInputs(Dense):
    def __init__(self, slip):
        self.K, self.slip, self.inputs = None, slip, []
        self.steps = 0

    def forward(self, x):
        self.K = np.random.randn(3, 3) if self.K is None else self.K
        self.inputs.append(x)
        self.steps += 1
        return x @ self.K

    def backward(self, up):
        (self.x,) = self.inputs[self.steps - 1 :] * self.steps
        dx, self.dK = self.gradients(up)
        return dx


class ReturnsACache(Dense):
    def forward(self, x):
        return x @ self.K, x

    def backward(self, up, cache):
        self.x = cache
        return self.gradients(up)


class KeepsItsWeightsInTheClass(HoldsItsRate):
    K = normal(3, 3)

    def __init__(self, slip):
        self.slip = slip


class HasSlots:
    __slots__ = ("K", "dK", "slip", "x")
    __init__, forward, gradients = Dense.__init__, Dense.forward, Dense.gradients

    def backward(self, up):
        dx, self.dK = self.gradients(up)
        return dx


SHAPES = [*Dense.__subclasses__(), KeepsItsWeightsInTheClass, HasSlots]


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.__name__)
def test_wherever_the_gradient_goes(shape):
    layer = shape(1)
    before = np.copy(layer.K)
    report = check_layer(layer, normal(3, 3, seed=1))
    assert (report.ok, report.right) == (True, ("dx", "dK")), str(report)
    assert np.array_equal(layer.K, before)
    report = check_layer(shape(2), normal(3, 3, seed=1))
    assert report.wrong_names == ("K",), str(report)


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.floats(1e-5, 3), st.sampled_from([1, -1]))
def test_any_learning_rate_passes_and_no_climb_does(rate, direction):
    class Stepping(Dense):
        def backward(self, up):
            dx, dK = self.gradients(up)
            self.K -= direction * rate * dK
            return dx

    report = check_layer(Stepping(1), normal(4, 3))
    assert (report.ok, report.fault) == ((True, None) if direction == 1 else (False, "sign"))


def test_an_array_without_a_gradient_is_passed_only_on_request():
    class Frozen(Dense):
        def __init__(self):
            super().__init__(1)
            self.offset, self.running_mean = normal(3), normal(3)

        def forward(self, x):
            return super().forward(x) + self.offset - self.running_mean

        def backward(self, up):
            dx, self.dK = self.gradients(up)
            return dx

    assert "depends on offset," in check_layer(Frozen(), normal(4, 3)).undecided
    assert check_layer(Frozen(), normal(4, 3), wrt=["x", "K"]).right == ("dx", "dK")
    assert check_layer(Frozen(), normal(4, 3), wrt="x")


@pytest.mark.parametrize("power", [2, 3])
def test_activations_that_give_their_derivative(power):
    class Called:
        def __call__(self, z):
            return np.tanh(z)

        def derivative(self, z):
            return 1 - np.tanh(z) ** power

    class Remembering:
        def forward(self, z):
            self.a = np.tanh(z)
            return self.a

        def backward(self):
            return 1 - self.a**power

    class SameName(Remembering):
        def backward(self, z):
            return z * super().backward()

    for kind in (Called, Remembering, SameName):
        for layer in (kind(), [HoldsItsRate(1), kind()]):
            report = check_layer(layer, normal(4, 3))
            assert (report.ok, bool(report.findings)) == (power == 2, power != 2), str(report)


def test_a_derivative_of_the_output_under_the_inputs_name_is_not_passed():
    assert check_backward(lambda x: np.tanh(x), lambda x: 1 - x**2, normal(4)).undecided


@pytest.mark.parametrize("sign", [1, -1])
def test_a_wrong_sign_is_not_taken_for_the_targets_gradient(sign):
    class Terms:
        def forward(self, y_pred, y_true):
            return ((y_pred - y_true) ** 2).sum(axis=1)

        def backward(self, dvalues, y_true):
            self.dinputs = sign * 2 * (dvalues - y_true) / len(dvalues)

    inputs = normal(4, 3), normal(4, 3, seed=1)
    reports = [
        check_loss(lambda y, p: (np.sum((y - p) ** 2), sign * 2 * (p - y)), inputs),
        check_backward(lambda y, t: np.sum((y - t) ** 2), lambda y, t: sign * 2 * (y - t), inputs),
        check_layer(Terms(), inputs),
    ]
    assert [report.ok for report in reports] == [sign == 1] * 3


@pytest.mark.parametrize(("forward", "backward"), [(1e-5, 0), (0, 1e-5), (1e-7, 0)])
@pytest.mark.parametrize("penalty", [0, 1e-5])
def test_a_guard_in_one_pass_is_excused_but_not_a_small_penalty(forward, backward, penalty):
    def loss(p):
        return -np.log(p + forward).sum() + penalty * np.sum(100 * p), -1 / (p + backward)

    assert check_loss(loss, np.array([0.01, 0.03, 0.02])).ok == (not penalty)


def test_a_softmax_and_a_loss_that_are_right_together():
    class Softmax:
        def forward(self, z):
            return np.exp(z) / np.exp(z).sum(1, keepdims=True)

        def backward(self, up):
            return up

    class Loss:
        def forward(self, p, y):
            self.miss = p - y
            return -np.sum(y * np.log(p))

        def backward(self):
            return self.miss

    inputs = normal(3, 3), np.eye(3, dtype=int)
    assert check_layer([HoldsItsRate(1), Softmax(), Loss()], inputs)
    report = check_layer([HoldsItsRate(2), Softmax(), Loss()], inputs)
    assert report.layer == "layers[0] (HoldsItsRate)"


@pytest.mark.parametrize("factor", [1, 2])
def test_minitorch_and_needle(factor):
    class Product:
        @staticmethod
        def forward(ctx, a, b):
            ctx.save_for_backward(a, b)
            return a * b

        @staticmethod
        def backward(ctx, d_output):
            a, b = ctx.saved_values
            return b * d_output, factor * a * d_output

    class Square:
        def __call__(self, a):
            return Tensor(self.compute(a.array), inputs=[a])

        def compute(self, a):
            return a**2

        def gradient(self, out_grad, node):
            return Tensor(factor * 2 * out_grad.array * node.inputs[0].array)

    for report in (check_layer(Product, (0.5, -2.0)), check_layer(Square(), normal(3))):
        assert (report.ok, report.fault) == ((True, None) if factor == 1 else (False, "scale"))


class Tensor:
    """As much of Needle's as the test needs."""

    def __init__(self, array, dtype=None, inputs=()):
        self.array, self.inputs = array, inputs

    def numpy(self):
        return self.array


def test_gradients_that_are_divided_by_the_number_of_rows():
    class Averaging(Dense):
        def backward(self, up):
            dx, dK = self.gradients(up)
            self.dLdK = dK / len(up)
            return dx

    assert 'convention="batch-mean"' in check_layer(Averaging(1), normal(5, 3)).notes[-1]
    assert check_layer(Averaging(1), normal(5, 3), convention="batch-mean")
    assert not check_layer(Averaging(2), normal(5, 3), convention="batch-mean")


@pytest.mark.parametrize("top", ["linear", "sigmoid", "softmax"])
@pytest.mark.parametrize("steps", [True, False])
@pytest.mark.parametrize("power", [2, 1])
def test_a_network_that_takes_the_targets(top, steps, power):
    class Net:
        def __init__(self):
            self.first, self.second = normal(3, 4), normal(4, 2)

        def feed_forward(self, data):
            self.h = np.tanh(data @ self.first)
            e = np.exp(z := self.h @ self.second)
            return {"linear": z, "sigmoid": e / (1 + e), "softmax": e / e.sum(1)[:, None]}[top]

        def back_propagate(self, guess, batch, answers):
            miss = (guess - answers) / len(batch)
            slopes = batch.T @ (miss @ self.second.T * (1 - self.h**power)), self.h.T @ miss
            if not steps:
                return slopes
            self.first, self.second = self.first - 0.3 * slopes[0], self.second - 0.3 * slopes[1]
            return None

    report = check_layer(Net(), (normal(5, 3), np.eye(2)[[0, 1, 1, 0, 1]]))
    expected = (True, ()) if power == 2 else (False, ("first",))
    assert (report.ok, report.wrong_names) == expected, str(report)
    loss = {"linear": "squared error", "sigmoid": "binary cross", "softmax": "the cross"}[top]
    assert loss in " ".join(report.notes)


@pytest.mark.parametrize("reduce", [np.sum, np.mean])
def test_each_layer_may_hold_its_own_rate_but_its_parameters_share_it(reduce):
    class Affine:
        def __init__(self, rate):
            self.W, self.b, self.rate, self.decay = normal(3, 3), normal(3), rate, rate / 4

        def forward(self, x):
            self.x = x
            return x @ self.W + self.b

        def backward(self, up):
            dx = up @ self.W.T
            self.W, self.b = self.W - self.rate * self.x.T @ up, self.b - self.rate * reduce(up, 0)
            return dx

    report = check_layer([Affine(0.1), Affine(0.03)], normal(4, 3))
    assert (report.ok, report.wrong_names) == ((True, ()) if reduce is np.sum else (False, ("b",)))


def test_a_cache_that_the_backward_pass_writes_again_is_no_gradient():
    class Model(Dense):
        def forward(self, x):
            return super().forward(x + 0).sum()

        def gradient(self, x):
            return {"K": self.gradients(np.ones_like(Dense.forward(self, x + 0)))[1]}

    assert check_layer(Model(1), normal(4, 3))


OUTSIDE = normal(3, 3)


class ReadsAGlobal:
    def forward(self, x):
        self.x = x
        return x @ OUTSIDE

    def backward(self, up):
        self.dOUTSIDE = -self.x.T @ up
        return up @ OUTSIDE.T


class PutsItsWeightsBack(ReadsAGlobal):
    W = OUTSIDE

    def forward(self, x):
        self.x, self.W = x, self.W.clip(-9, 9)
        return x @ self.W

    def backward(self, up):
        self.dW = -self.x.T @ up
        return up @ self.W.T


class StoresItsInputsGradientTransposed(Dense):
    def backward(self, up):
        dx, self.dK = self.gradients(up)
        self.input_error = dx.T


class HoldsPlainNumbers:
    def __init__(self):
        self.w = [0.5, -1.0]

    def forward(self, x):
        self.x = x
        return self.w[0] * x + self.w[1]

    def backward(self, up):
        self.g = [-np.sum(up * self.x), np.sum(up)]
        return up * self.w[0]


@pytest.mark.parametrize(
    "layer",
    [
        ReadsAGlobal(),
        PutsItsWeightsBack(),
        StoresItsInputsGradientTransposed(1),
        HoldsPlainNumbers(),
    ],
    ids=lambda layer: type(layer).__name__,
)
def test_a_wrong_gradient_in_an_odd_place_is_not_passed(layer):
    report = check_layer(layer, normal(4, 3))
    assert (report.ok, report.error) == (False, None), str(report)


def test_weights_that_step_at_their_own_rate_before_they_are_used():
    class Hasty(Dense):
        def backward(self, up):
            self.K -= 0.1 * self.gradients(up)[1]
            return up @ self.K.T

    assert "already updated" in check_layer(Hasty(1), normal(4, 3)).cause
