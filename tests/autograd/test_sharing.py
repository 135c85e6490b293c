"""Memory is shared where PyTorch shares it, and a write through NumPy spoils no gradient."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chalkgrad as cg
from chalkgrad.nn import functional as F

MAKERS = {
    "from_numpy": lambda T, a: T.from_numpy(a),
    "as_tensor": lambda T, a: T.as_tensor(a),
    "as_tensor of another dtype": lambda T, a: T.as_tensor(a, dtype=T.float64),
    "tensor": lambda T, a: T.tensor(a),
    "Tensor": lambda T, a: T.Tensor(a),
    "FloatTensor": lambda T, a: T.FloatTensor(a),
    "Tensor of a tensor": lambda T, a: T.Tensor(T.from_numpy(a)),
    "Parameter": lambda T, a: T.nn.Parameter(T.from_numpy(a)).data,
    "copy": lambda T, a: copy.copy(T.from_numpy(a)),
    "deepcopy": lambda T, a: copy.deepcopy(T.from_numpy(a)),
    "one entry": lambda T, a: T.from_numpy(a)[1, 2],
    "a strided array": lambda T, a: T.from_numpy(a[:, ::2]).T,
}


@pytest.mark.parametrize("name", MAKERS)
def test_a_tensor_made_from_an_array_shares_as_pytorchs_does(torch, name):
    def program(T):
        a = np.arange(6, dtype=np.float32).reshape(2, 3)
        t = MAKERS[name](T, a)
        a += 1
        first = t.tolist()
        t *= 2
        return first, t.tolist(), a.tolist()

    assert program(cg) == program(torch)


def step(T, kind, tensors, arrays, i, k):
    t = tensors[-1 - i % len(tensors)]
    if kind == 0:
        tensors.append(t[k % len(t)] if t.ndim else t.detach())
    elif kind == 1:
        tensors.append(t.t())
    elif kind == 2:
        tensors.append([t * 2, t.clone(), t.tanh()][k % 3])
    elif kind == 3:
        tensors.append(t.reshape(-1) if k % 2 else t.contiguous())
    elif kind == 4:
        arrays.append(t.numpy() if k % 2 else np.asarray(t))
    elif kind == 5:
        t += k + 1
    elif kind == 6:
        t[...] = k
    elif kind == 7:
        tensors += copy.deepcopy(tensors[-2:])
    elif kind == 8:
        arrays[i % len(arrays)] += k + 1
    else:
        tensors.append(T.from_numpy(arrays[i % len(arrays)]))


@settings(max_examples=300)
@given(program=st.lists(st.tuples(st.integers(0, 9), *[st.integers(0, 5)] * 2), max_size=12))
def test_programs_of_views_arrays_and_writes_agree_with_pytorch(torch, program):
    def run(T):
        tensors, arrays = [T.arange(6, dtype=T.float64).view(2, 3)], [np.ones((3, 2))]
        for kind, i, k in program:
            step(T, kind, tensors, arrays, i, k)
        return [*(np.array(t.tolist()) for t in tensors), *arrays]

    for got, expected in zip(run(cg), run(torch), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-12)


def test_a_students_finite_difference_through_numpy_works():
    w = cg.tensor([1.0, 2.0], dtype=cg.float64, requires_grad=True)
    before = (w**3).sum()
    w.detach().numpy()[1] += 1e-6
    assert ((w**3).sum() - before).item() / 1e-6 == pytest.approx(12, rel=1e-4)


def test_an_array_follows_the_optimizer():
    layer = cg.nn.Linear(2, 1)
    seen, optimizer = layer.weight.detach().numpy(), cg.optim.SGD(layer.parameters(), lr=1.0)
    start = seen.copy()
    layer(cg.ones(1, 2)).sum().backward()
    optimizer.step()
    np.testing.assert_allclose(seen, start - 1)


@pytest.mark.parametrize("size", [1, 3, 3000])
@pytest.mark.parametrize("part", [..., 0, slice(None, None, 2)])
@pytest.mark.parametrize("early", [False, True])
def test_no_write_through_numpy_changes_a_gradient(size, part, early):
    x = cg.full((size,), 3.0, requires_grad=True)
    array = x.detach().numpy() if early else None
    loss = (x[part] * x[part]).sum()
    (x.detach().numpy() if array is None else array).fill(9)
    loss.backward()
    assert (x == 9).all() and (x.grad[part] == 6).all()


def test_a_read_only_array_is_copied_at_the_first_write():
    array = np.frombuffer(bytes(8), np.float32)
    t = cg.from_numpy(array)
    t += 1
    assert t.tolist() == [1, 1] and array.tolist() == [0, 0]


def test_a_convolutions_result_counts_as_contiguous():
    y = F.conv2d(cg.ones(2, 1, 4, 4), cg.ones(3, 1, 2, 2)).relu()
    assert y.contiguous() is y
    y.flatten(1)[0, 1] = 0
    assert y[0, 0, 0, 1] == 0 and y.numpy().flags.c_contiguous


def test_a_gradient_is_contiguous_whatever_its_rule_gave():
    w = cg.ones(2, 3, requires_grad=True)
    (cg.ones(4, 3) @ w.T).sum().backward()
    w.grad.reshape(-1)[1] = 0
    assert w.grad[0].tolist() == [4, 0, 4]


@pytest.mark.parametrize(("part", "expected"), [(slice(1, None), (3, 0)), (slice(1), (0, 1))])
def test_a_write_to_a_scalars_view_moves_the_gradient_only_if_it_writes(part, expected):
    b, s = cg.tensor(2.0, requires_grad=True), cg.tensor(5.0, requires_grad=True)
    v = (b * 3).view(-1)
    v[part] = s
    (v.sum() + 0 * s).backward()
    assert (b.grad.item(), s.grad.item()) == expected


RESULTS = {
    "clone": lambda T, x: x.clone(),
    "arithmetic": lambda T, x: (x * 2 + 1).exp(),
    "double": lambda T, x: x.double(),
    "relu": lambda T, x: x.relu(),
    "clamp": lambda T, x: x.clamp(0, 1),
    "comparison": lambda T, x: x > 0,
    "columns": lambda T, x: x.contiguous()[:, [0, 2]],
    "cat": lambda T, x: T.cat([x, x]),
    "stack": lambda T, x: T.stack([x, x]),
    "softmax": lambda T, x: x.softmax(1),
    "log_softmax": lambda T, x: x.log_softmax(1),
    "cumsum": lambda T, x: x.cumsum(1),
    "cumprod": lambda T, x: x.cumprod(1),
    "sum": lambda T, x: x.sum(1),
    "mean": lambda T, x: x.mean(1),
    "amax": lambda T, x: x.amax(1),
    "var": lambda T, x: x.var(1),
    "product": lambda T, x: x @ x.mT,
    "pad": lambda T, x: T.nn.functional.pad(x, (1, 1)),
    "roll": lambda T, x: x.roll(1, 0),
    "flip": lambda T, x: x.flip(0),
    "tril": lambda T, x: x.tril(),
    "repeat": lambda T, x: x.repeat(2, 1, 1),
    "layer_norm": lambda T, x: T.nn.functional.layer_norm(x, (2,)),
    "pooled images": lambda T, x: T.nn.functional.conv2d(x[:, None], T.ones(2, 1, 1, 1)).mean(
        (2, 3)
    ),
    "flat images": lambda T, x: (
        T.nn.functional.conv2d(x[:, None], T.ones(2, 1, 1, 1)).flatten(1).relu()
    ),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_of_a_permuted_tensor_is_contiguous_where_pytorchs_is(torch, name):
    def program(T):
        return RESULTS[name](T, T.arange(24.0).view(2, 3, 4).permute(2, 1, 0)).is_contiguous()

    assert program(cg) == program(torch)
