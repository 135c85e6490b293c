"""What the tests of the ops on images share: inputs in any memory order, and the comparison."""

import numpy as np
from hypothesis import strategies as st

import chalkgrad as cg

memory_orders = st.sampled_from([(0, 1, 2, 3), (2, 1, 3, 0), (1, 2, 3, 0), (0, 2, 3, 1)])


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape)


def stored_as(array, order):
    """The same array, with its axes in memory in the given order."""
    return np.ascontiguousarray(array.transpose(order)).transpose(np.argsort(order))


def value_and_gradients(T, function, arrays):
    """`function(T.nn.functional, *tensors)` and its gradients, for a random upstream gradient."""
    tensors = [T.tensor(array, requires_grad=True) for array in arrays]
    out = function(T.nn.functional, *tensors)
    out.backward(T.tensor(noise(*out.shape, seed=1)).to(out.dtype))
    return [t.detach().numpy() for t in (out, *(tensor.grad for tensor in tensors))]


def assert_as_in_torch(torch, function, *arrays, tolerance=1e-9):
    """The same value and gradients as PyTorch's; or an error of ours, where PyTorch refuses."""
    try:
        expected = value_and_gradients(torch, function, arrays)
    except RuntimeError:
        with np.testing.assert_raises(cg.ChalkgradError):
            value_and_gradients(cg, function, arrays)
        return
    for ours, theirs in zip(value_and_gradients(cg, function, arrays), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, strict=True)


def assert_same_layer(torch, build, shape):
    """`build(nn)` acts alike in both engines, over two calls in training and one in evaluation."""
    ours, theirs = build(cg.nn).double(), build(torch.nn).double()
    assert repr(ours) == repr(theirs)
    assert list(ours.state_dict()) == list(theirs.state_dict())
    results = []
    for T, layer in ((cg, ours), (torch, theirs)):
        with T.no_grad():
            for p in layer.parameters():
                p.copy_(T.tensor(noise(*p.shape, seed=2)))
        found = []
        for seed, training in enumerate([True, True, False]):
            layer.train(training)
            found += value_and_gradients(T, lambda F, x, f=layer: f(x), [noise(*shape, seed=seed)])
        found += [p.grad.numpy() for p in layer.parameters()]
        results.append(found + [buffer.numpy() for buffer in layer.buffers()])
    for mine, expected in zip(*results, strict=True):
        np.testing.assert_allclose(mine, expected, rtol=1e-9, atol=1e-9, strict=True)
