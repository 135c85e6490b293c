"""PyTorch's own tensors, Functions and modules."""

import subprocess
import sys

import numpy as np
import pytest

import chalkgrad as cg

torch = pytest.importorskip("torch")


def normal(*shape, dtype=torch.float32):
    return torch.tensor(np.random.default_rng(shape).normal(size=shape)).to(dtype)


def cube(slope):
    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x**3

        @staticmethod
        def backward(ctx, upstream):
            return slope(upstream, *ctx.saved_tensors)

    return Cube


SLOPES = {
    None: lambda up, x: 3 * x**2 * up,
    "scale": lambda up, x: x**2 * up,
    "upstream-ignored": lambda up, x: 3 * x**2,
    "transpose": lambda up, x: (3 * x**2 * up).T,
}


@pytest.mark.parametrize("fault", SLOPES)
def test_a_custom_function(fault):
    Cube, x = cube(SLOPES[fault]), normal(2, 3)
    reports = [
        cg.gradcheck(Cube, x),
        cg.gradcheck(Cube.apply, x),
        cg.check_layer(Cube, x),
        cg.check_backward(Cube.forward, Cube.backward, x),
    ]
    for report in reports:
        assert (report.ok, report.fault) == (fault is None, fault), str(report)
        assert (report.right or report.wrong_names) in [("dx",), ("x",)]
    assert not x.requires_grad


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_other_dtypes_are_converted(dtype):
    x = normal(2, 3, dtype=dtype)
    assert cg.gradcheck(cube(SLOPES[None]), x)
    assert cg.check_loss(lambda x: ((x**2).sum(), x), x).fault == "scale"
    assert x.dtype == dtype


@pytest.mark.parametrize(("x", "word"), [("meta", "meta device"), ("complex", "complex")])
def test_a_tensor_without_real_numbers_is_refused(x, word):
    x = torch.ones(2, device="meta") if x == "meta" else torch.ones(2, dtype=torch.cfloat)
    for check in (cg.gradcheck, cg.check_loss):
        with pytest.raises(Exception, match=word):
            check(lambda x: x, x)


def test_a_model_is_checked_and_left_as_it_was():
    nn = torch.nn
    model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(0.3), nn.Linear(4, 2))
    x = normal(5, 3)
    model(x).sum().backward()
    pending = model(x).square().sum()

    def state():
        grads = [p.grad for p in model.parameters()]
        return [t.clone() for t in (*model.state_dict().values(), *grads, torch.get_rng_state())]

    before = state()
    report = cg.gradcheck(model, x)
    assert (report.ok, len(report.right)) == (True, 7), str(report)
    assert cg.check_layer(model, x)
    assert all(a.dtype == b.dtype and torch.equal(a, b) for a, b in zip(before, state()))
    pending.backward()


def test_a_hook_that_spoils_a_gradient_is_seen():
    layer = torch.nn.Linear(3, 2)
    layer.bias.register_hook(lambda gradient: -gradient)
    report = cg.gradcheck(layer, normal(4, 3))
    assert (report.wrong_names, report.fault) == (("bias",), "sign")


def test_an_input_with_a_history():
    leaf = normal(2, 3).requires_grad_()
    x = leaf.exp()
    assert cg.gradcheck(torch.sin, x)
    assert cg.check_backward(lambda x: (x.sin(), x), lambda d, x: d * x.cos(), x)
    x.sum().backward()
    assert torch.equal(leaf.grad, x.detach())


def test_a_lazy_module_is_refused_by_name():
    with pytest.raises(Exception, match="Call the model once"):
        cg.gradcheck(torch.nn.LazyLinear(2), normal(4, 3))


@pytest.mark.parametrize("base", [object, torch.nn.Module])
@pytest.mark.parametrize("reduce", [torch.sum, torch.mean])
def test_a_layer_written_by_hand_on_tensors(base, reduce):
    class Linear(base):
        def __init__(self):
            super().__init__()
            kind = torch.clone if base is object else torch.nn.Parameter
            self.W, self.b = kind(normal(3, 2)), kind(torch.zeros(2))

        def forward(self, x):
            self.x, self.mask = x, torch.rand(len(x), 2) < 0.8
            return (x @ self.W + self.b) * self.mask

        def backward(self, dout):
            dout = dout * self.mask
            self.dW, self.db = self.x.T @ dout, reduce(dout, 0)
            return dout @ self.W.T

    layer, seed = Linear(), torch.get_rng_state()
    for checked in (layer, [layer]):
        report = cg.check_layer(checked, normal(4, 3))
        expected = (True, (), None) if reduce is torch.sum else (False, ("b",), "scale")
        assert (report.ok, report.wrong_names, report.fault) == expected, str(report)
    assert not hasattr(layer, "dW")
    assert torch.equal(seed, torch.get_rng_state())


@pytest.mark.parametrize("fault", [None, "sign"])
def test_static_methods_that_insist_on_float32(fault):
    class Linear:
        @staticmethod
        def forward(x, w):
            return x @ torch.eye(3) @ w, (x, w)

        @staticmethod
        def backward(dout, cache):
            x, w = cache
            return dout.mm(w.t()), x.t().mm(dout) * (-1 if fault else 1)

    report = cg.check_layer(Linear, (normal(4, 3), normal(3, 2)))
    assert (report.ok, report.fault) == (fault is None, fault), str(report)


def test_a_network_with_a_dict_of_tensors():
    class Net:
        def __init__(self):
            self.params = {"W1": normal(3, 4), "W2": normal(4, 2)}

        def loss(self, X, y):
            h = X.mm(self.params["W1"]).tanh()
            p = h.mm(self.params["W2"]).softmax(1)
            miss = p - torch.nn.functional.one_hot(y, 2)
            grads = {"W2": h.T @ miss, "W1": X.T @ (miss @ self.params["W2"].T)}
            return -p[range(len(y)), y].log().sum(), grads

    report = cg.check_loss(Net().loss, (normal(5, 3), torch.tensor([0, 1, 1, 0, 1])))
    assert (report.wrong_names, report.right) == (("W1",), ("dW2",))


def test_three_functions_on_tensors():
    functions = lambda w, X: (X @ w, X), lambda out: out.sum(), lambda cache: {"dw": cache.sum(0)}
    assert cg.check_network(*functions, w=normal(3), X=normal(4, 3))


def test_a_check_of_numpy_code_does_not_import_torch(tmp_path):
    program = (
        "import sys, numpy as np, chalkgrad as cg\n"
        "assert cg.check_loss(lambda w: (w @ w, 2 * w), np.ones(2))\n"
        "assert cg.gradcheck(cg.tanh, cg.ones(2)) and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_second_derivatives(dtype):
    x, w = (normal(*shape, dtype=dtype).requires_grad_() for shape in [(2, 3), (3, 4)])
    assert cg.autograd.gradgradcheck(lambda x, w: ((x @ w).tanh(), x.sum()), (x, w))
    assert cg.autograd.gradgradcheck(cube(SLOPES[None]).apply, x, [torch.ones_like(x)])
    first_order_only = cube(lambda up, x: 3 * x.detach() ** 2 * up).apply
    assert cg.autograd.gradcheck(first_order_only, x)
    with pytest.raises(cg.autograd.GradcheckError, match="dx is wrong"):
        cg.autograd.gradgradcheck(first_order_only, x)
    assert x.grad is None and x.dtype == dtype
