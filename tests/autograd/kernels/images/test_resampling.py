"""The kernel of `resample` computes what the readable op defines."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from image_cases import memory_orders, noise, stored_as

from chalkgrad.autograd.ops.images.resampling import resample

links = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 2)), min_size=1, max_size=12)


@given(links, st.integers(0, 3), memory_orders)
def test_any_terms_along_any_axis(links, axis, order):
    x = stored_as(noise(3, 4, 5, 3), order)
    x.flags.writeable = False
    inputs = x, *np.array(links).T, noise(len(links))
    fast, slow = (form(*inputs, axis=axis, length=6) for form in (resample, resample.forward))
    np.testing.assert_allclose(fast, slow, atol=1e-12, strict=True)
