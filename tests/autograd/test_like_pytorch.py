"""Corners where NumPy's habits, or the simplest design, would give another answer than PyTorch."""

import copy
import sys
import threading

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad.autograd.inplace.indexing import slice_


def grid(T, *shape, requires_grad=False):
    return T.tensor(np.cos(np.arange(np.prod(shape))).reshape(shape), requires_grad=requires_grad)


def assert_same(torch, program):
    """`program(T)` returns tensors, with the same values, shapes and dtypes under both engines."""
    for found, expected in zip(program(cg), program(torch), strict=True):
        np.testing.assert_allclose(found.numpy(force=True), expected.numpy(force=True), strict=True)


CALLS = {
    "a size is not data": lambda T: T.FloatTensor(T.ones(4, 3).shape).zero_(),
    "a device": lambda T: T.Tensor([1.5], device="cpu").short() + T.IntTensor([1], device="cpu"),
    "a tuple is data": lambda T: T.LongTensor((4, 3)),
    "numel of a size": lambda T: T.tensor(T.ones(4, 3).size().numel()),
    "list of one-entry tensors": lambda T: T.tensor([T.ones(1), T.zeros(1)]),
    "tensor beside a float": lambda T: T.tensor([T.tensor(1.0), 2.0]),
    "float beside a float64": lambda T: T.tensor([[1.0], [np.float64(2)]]),
    "int64 beside a float": lambda T: T.tensor([np.int64(1), 2.5]),
    "cat from empty": lambda T: T.cat([T.tensor([]), T.tensor([[1, 2]])], 1),
    "trunc of huge": lambda T: T.div(T.tensor([-(2**40)]), 2**30, rounding_mode="trunc"),
    "bytes += longs": lambda T: T.ones(2, dtype=T.uint8).add_(T.tensor([1, 2])),
    "reflect and crop": lambda T: T.nn.functional.pad(grid(T, 1, 4), (-3, 2), "reflect"),
    "wrap and crop": lambda T: T.nn.functional.pad(grid(T, 1, 4), (-1, 2), "circular"),
    "reversed": lambda T: reversed(grid(T, 3, 2)),
    "flip of a scalar": lambda T: T.tensor(2.0).flip(0),
    "type": lambda T: T.tensor(list(T.ones(1).long().type().encode())),
    "histogram": lambda T: T.cat(T.histogram(grid(T, 50), 5, density=True)),
    "histogram in a range": lambda T: T.histogram(grid(T, 50), 3, range=(0.0, 0.9)).hist,
}


@pytest.mark.parametrize("name", CALLS)
def test_value_shape_and_dtype(torch, name):
    assert_same(torch, lambda T: [CALLS[name](T)])


@pytest.mark.parametrize(
    "call",
    [
        lambda T: T.tensor([1.0, None], dtype=T.float32),
        lambda T: T.tensor([1.0, "2"]),
        lambda T: T.bmm(T.ones(1, 2, 2), T.ones(3, 2, 2)),
        lambda T: T.nn.functional.pad(T.ones(1, 4), (-5, 2)),
    ],
)
def test_both_refuse(torch, call):
    with pytest.raises((RuntimeError, TypeError)):
        call(torch)
    with pytest.raises(cg.ChalkgradError):
        call(cg)


@pytest.mark.parametrize("size", [4, 2000])
@pytest.mark.parametrize(("key", "shape"), [(1, (1,)), (1, (1, 1)), ("mask", (1, 2))])
def test_a_written_value_may_have_leading_ones(torch, size, key, shape):
    def program(T):
        x, value = grid(T, size), grid(T, *shape, requires_grad=True)
        x[T.arange(size) < 2 if key == "mask" else key] = value
        (x * x).sum().backward()
        return x, value.grad

    assert_same(torch, program)


@pytest.mark.parametrize("size", [4, 2000])
@pytest.mark.parametrize("write", [lambda y: y.mul_(3), lambda y: y[0].zero_()])
def test_retain_grad_follows_a_write(torch, size, write):
    def program(T):
        y = grid(T, size, requires_grad=True) * 2
        y.retain_grad()
        write(y)
        (y * y).sum().backward()
        return [y.grad]

    assert_same(torch, program)


@pytest.mark.parametrize("reshape", [lambda y: y.t_(), lambda y: y.unsqueeze_(0)])
def test_older_views_survive_a_change_of_shape_in_place(torch, reshape):
    def program(T):
        x = grid(T, 2, 3, requires_grad=True)
        y = x * 1
        row = y[0]
        reshape(y)
        y *= 3
        row += 1
        (row * row).sum().backward()
        return y, x.grad

    assert_same(torch, program)


def test_out_and_ravel_write_where_pytorchs_do(torch):
    def program(T):
        x, full, empty = grid(T, 2, 2), grid(T, 3, 2), T.empty(0, dtype=T.float64)
        T.matmul(x, x, out=full[1:])
        T.add(x, x, alpha=2, out=empty)
        full[:, 0].ravel().zero_()
        return full, empty

    assert_same(torch, program)


@pytest.mark.parametrize("layer", ["ReLU", "LeakyReLU", "ReLU6"])
def test_the_second_derivative_of_a_kinked_line_is_zero(torch, layer):
    def program(T):
        x = grid(T, 5, requires_grad=True)
        (slope,) = T.autograd.grad(getattr(T.nn, layer)()(2 * x).sum(), x, create_graph=True)
        return slope, *T.autograd.grad(slope.sum(), x)

    assert_same(torch, program)


def test_the_angle_of_the_origin_has_no_gradient(torch):
    def program(T):
        x = T.zeros(2, requires_grad=True)
        return T.autograd.grad(T.atan2(x[0], x[1]), x)

    assert_same(torch, program)


def test_a_copied_model_has_no_gradients_and_a_detached_leaf_keeps_its_own(torch):
    def program(T):
        layer = T.nn.Linear(2, 1)
        layer(T.ones(2)).backward()
        twin = copy.deepcopy(layer)
        twin(T.ones(2)).backward()
        return twin.weight.grad, layer.weight.detach_().grad

    assert_same(torch, program)


def test_a_saved_tensor_knows_that_it_requires_a_gradient(torch):
    def program(T):
        class Product(T.autograd.Function):
            @staticmethod
            def forward(ctx, a, b):
                ctx.save_for_backward(a, b)
                return a * b

            @staticmethod
            def backward(ctx, upstream):
                a, b = ctx.saved_tensors
                assert not b.requires_grad
                return upstream * b if a.requires_grad else None, None

        a = grid(T, 3, requires_grad=True)
        return T.autograd.grad(Product.apply(a, grid(T, 3)).sum(), a)

    assert_same(torch, program)


def test_next_functions_lead_back_through_the_graph():
    h = cg.ones(2, requires_grad=True).exp()
    assert (h * cg.ones(2)).grad_fn.next_functions == ((h.grad_fn, 0), (None, 0))


def test_threads_lose_no_share_of_a_gradient():
    w = cg.zeros(200, 200, requires_grad=True)

    def work():
        for _ in range(200):
            (w * 1).sum().backward()

    threads = [threading.Thread(target=work) for _ in range(4)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert (w.grad == 800).all()


def test_a_view_of_views_is_not_taken_again_from_the_start(monkeypatch):
    taken, true_view = [], slice_.true_view
    monkeypatch.setattr(
        slice_, "true_view", lambda a, index: taken.append(1) or true_view(a, index)
    )
    rest = whole = cg.zeros(200)
    for i in range(1, 200):
        rest = rest[1:].reshape(-1)
        rest[0] = i
    assert whole.tolist() == list(range(200)) and len(taken) < 400


def test_a_long_running_sum_does_not_drift():
    assert cg.full((10**6,), 0.1).cumsum(0)[-1].item() == pytest.approx(1e5, rel=1e-6)


def test_a_gradient_flows_through_a_step_of_meta_learning(torch):
    def program(T):
        model = T.nn.Sequential(T.nn.Linear(3, 3), T.nn.Tanh(), T.nn.Linear(3, 3)).double()
        model[2].weight = model[0].weight
        weights, x = dict(model.named_parameters()), grid(T, 4, 3)
        for weight in weights.values():
            weight.data.copy_(grid(T, *weight.shape))
        slopes = T.autograd.grad(model(x).square().sum(), [*weights.values()], create_graph=True)
        adapted = {name: w - 0.1 * slope for (name, w), slope in zip(weights.items(), slopes)}
        T.func.functional_call(model, adapted, x).square().sum().backward()
        return model(x), *(weight.grad for weight in model.parameters())

    assert_same(torch, program)


def test_functional_call_refuses_a_name_that_the_module_lacks():
    with pytest.raises(cg.InputError, match="wieght"):
        cg.func.functional_call(cg.nn.Linear(1, 1), {"wieght": cg.ones(1, 1)}, cg.ones(1))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("power", [0.5, -0.5, -1.5])
def test_roots_of_minus_infinity(torch, power):
    assert_same(torch, lambda T: [T.tensor(x) ** power for x in (-np.inf, [-np.inf, 4.0])])


def test_the_determinant_of_a_singular_matrix_has_a_gradient():
    a = cg.tensor([[1.0, 2.0], [3.0, 6.0]], requires_grad=True)
    a.det().backward()
    np.testing.assert_allclose(a.grad, [[6, -3], [-2, 1]], rtol=1e-5)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: cg.ones(2).bool() - cg.ones(2).bool(), "~mask"),
        (lambda: -cg.tensor(True), "~mask"),
        (lambda: cg.ones(2).byte() + 300, "from 0 to 255"),
    ],
)
def test_what_a_dtype_cannot_hold(call, words):
    with pytest.raises(cg.DTypeError, match=words):
        call()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "options", [{"size_average": False}, {"size_average": True}, {"reduce": False}]
)
def test_size_average(torch, options):
    def losses(T):
        x, labels = grid(T, 3, 2), T.tensor([0, 1, 1])
        return T.nn.CrossEntropyLoss(**options)(x, labels), T.nn.functional.l1_loss(
            x, -x, **options
        )

    assert_same(torch, losses)
