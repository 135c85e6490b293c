"""What the tests of the ops on images share: inputs in any memory order, and the comparison."""

import chalkgrad as cg
import numpy as np
from hypothesis import strategies as st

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
