"""Every shape of code gets its line. The wrong ones end in a comment that says so."""

import numpy as np
import pytest

import chalkgrad as cg


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


class Dense:
    def __init__(self):
        self.W = normal(4, 3)

    def forward(self, x):
        self.x = x
        self.a = np.tanh(x @ self.W)
        return self.a


class Storing(Dense):
    def backward(self, up):
        dz = up * (1 - self.a)  # wrong
        self.dW = self.x.T @ dz
        return dz @ self.W.T


class Network(Dense):
    def backward(self, x, y):
        dz = (self.a - y) * (1 - self.a)  # wrong
        self.W -= 0.1 * x.T @ dz


def tanh(z):
    return np.tanh(z)


def tanh_prime(z):
    return 1 - np.tanh(z)  # wrong


def affine(x, w, b):
    return x @ w + b, (x, w)


def affine_backward(up, cache):
    x, w = cache
    db = up.mean(0)  # wrong
    return up @ w.T, x.T @ up, db


CHECKS = {
    "layer": lambda: cg.check_layer(Storing(), normal(5, 4)),
    "row": lambda: cg.check_layer([Storing()], normal(5, 4)),
    "network": lambda: cg.check_layer(Network(), (normal(5, 4), normal(5, 3))),
    "derivative": lambda: cg.check_backward(tanh, tanh_prime, normal(4)),
}


@pytest.mark.parametrize("shape", CHECKS)
def test_numpy_code(shape):
    assert CHECKS[shape]().line.text.endswith("# wrong")


@pytest.mark.parametrize("library", ["torch", "chalkgrad"])
def test_code_on_tensors(library):
    library = pytest.importorskip(library)

    class Cube(library.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x**3

        @staticmethod
        def backward(ctx, up):
            (x,) = ctx.saved_tensors
            return up * 3 * x**3  # wrong

    x, w, b = (library.tensor(normal(*shape)) for shape in [(5, 4), (4, 3), (3,)])
    for report in (cg.gradcheck(Cube, b), cg.check_backward(affine, affine_backward, (x, w, b))):
        assert report.line.text.endswith("# wrong")


def relu_layer(x, w, b):
    y = (x.mm(w) + b).clamp(min=0)
    return y, (x, w, y)


def gated_by_the_gradient(up, cache):
    x, w, _ = cache
    dz = up.clone()
    dz[up <= 0] = 0  # wrong
    return dz.mm(w.t()), x.t().mm(dz), dz.sum(dim=0)


def not_gated(up, cache):
    x, w, y = cache
    dz = up.clone().mul_(y > 0)
    dx = dz.mm(w.t())
    dw = x.t().mm(up)  # wrong
    return dx, dw, dz.sum(dim=0)


@pytest.mark.parametrize("backward", [gated_by_the_gradient, not_gated])
@pytest.mark.parametrize("library", ["torch", "chalkgrad"])
def test_code_that_runs_on_tensors_only(library, backward):
    library = pytest.importorskip(library)
    inputs = tuple(library.tensor(normal(*shape)).float() for shape in [(5, 4), (4, 3), (3,)])
    report = cg.check_backward(relu_layer, backward, inputs)
    assert report.line.text.endswith("# wrong")
    assert report.mend


def test_a_module_with_a_wrong_function_among_right_ones():
    torch = pytest.importorskip("torch")

    class Exp(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.y = torch.exp(x)
            return ctx.y.clone()

        @staticmethod
        def backward(ctx, up):
            return up * ctx.y

    class Sigmoid(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            y = torch.sigmoid(x)
            ctx.save_for_backward(x, y)
            return y

        @staticmethod
        def backward(ctx, up):
            x, y = ctx.saved_tensors
            return torch.mul(up, y * (1 - x))  # wrong

    class Net(torch.nn.Linear):
        def forward(self, x):
            return Exp.apply(Sigmoid.apply(super().forward(x)))

    forward = Sigmoid.forward
    report = cg.gradcheck(Net(4, 3), torch.tensor(normal(5, 4)).float())
    assert report.line.text.endswith("# wrong")
    assert Sigmoid.forward is forward


def test_a_module_with_a_backward_of_its_own():
    torch = pytest.importorskip("torch")

    class Layer(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.W = torch.nn.Parameter(torch.tensor(normal(4, 4)).float())

        def forward(self, x):
            self.x = x
            return torch.mm(x, self.W)

        def backward(self, up):
            self.dW = torch.mm(self.x.t(), up)
            return torch.mm(up, self.W)  # wrong

    assert cg.check_layer(Layer(), torch.tensor(normal(5, 4)).float()).line.text.endswith("# wrong")


def test_a_wrong_constant():
    def backward(up, x):
        return 2 * x**2 * up

    report = cg.check_backward(lambda x: (x**3, x), backward, normal(4))
    assert report.mend == "return 3 * x**2 * up"


def test_an_operand_that_makes_two_gradients_equal():
    def backward(up, cache):
        x, w = cache
        dx = up * x  # wrong
        dw = up * x
        return dx, dw + 0 * w

    report = cg.check_backward(lambda x, w: (x * w, (x, w)), backward, (normal(4), normal(4) + 1))
    assert report.line.text.endswith("# wrong")


def test_the_search_calls_no_function_that_does_more_than_arithmetic(tmp_path):
    def keep(x):
        (tmp_path / "kept").touch()
        return x

    def backward(up, y):
        assert keep
        return up * np.sin(y)

    assert not cg.check_backward(lambda x: (np.tanh(x), np.tanh(x)), backward, normal(4))
    assert not list(tmp_path.iterdir())


def test_the_verdict_stands_when_the_time_is_up(monkeypatch):
    monkeypatch.setattr("chalkgrad.checker.line.subjects.SECONDS", -1)
    report = CHECKS["layer"]()
    assert report.findings
    assert report.line is None


def test_a_lost_mean_is_named_as_a_missing_share():
    def forward(x):
        mean = x.mean(axis=1, keepdims=True)
        centred = x - mean
        return centred**2, centred

    def backward(up, centred):
        return 2 * centred * up

    report = cg.check_backward(forward, backward, normal(5, 4))
    assert report.line and "only one share of that of `x`" in (report.cause or "")


def test_weights_stepped_too_early_get_no_other_explanation():
    class Early(Dense):
        def backward(self, up, rate):
            dz = up * (1 - self.a**2)
            self.W -= rate * self.x.T @ dz
            return dz @ self.W.T

    report = cg.check_layer(Early(), normal(5, 4))
    assert "already updated" in (report.cause or "") and not report.findings[0].hint


def test_an_engine_that_never_seeds_its_root_gets_no_line():
    class Value:
        def __init__(self, data, parts=()):
            self.data, self.grad, self.parts = data, 0.0, parts

        def __mul__(self, other):
            return Value(self.data * other.data, ((self, other.data), (other, self.data)))

        def backward(self):
            for part, slope in self.parts:
                part.grad += slope * self.grad

    report = cg.check_value(Value)
    assert report.fault == "zero" and report.line is None
