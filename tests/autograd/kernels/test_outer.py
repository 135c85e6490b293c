"""Outer products through BLAS are exactly those of broadcasting, on one thread and on two."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from chalkgrad.nn.per_sample.outer import outer_products


@pytest.mark.parametrize("threads", [1, 2])
@given(st.integers(1, 4), st.sampled_from([3, 64, 128, 200]), st.sampled_from([5, 783, 784, 787]))
def test_every_shape(threads, n, height, width):
    rng = np.random.default_rng(0)
    left, right = rng.standard_normal((n, height), "f"), rng.standard_normal((n, width), "f")
    with threadpool_limits(threads):
        found = outer_products(left, right)
    np.testing.assert_array_equal(found, left[:, :, None] * right[:, None])


@pytest.mark.parametrize("side", [0, 1])
def test_an_infinity_stays_in_its_own_places(side):
    factors = [np.ones((2, 128), "f"), np.ones((2, 784), "f")]
    factors[side][0, 0] = np.inf
    with threadpool_limits(2):
        found = outer_products(*factors)
    np.testing.assert_array_equal(found, factors[0][:, :, None] * factors[1][:, None])
