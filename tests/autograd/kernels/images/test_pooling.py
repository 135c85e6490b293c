"""The pooling kernels compute what the readable ops define."""

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from image_cases import memory_orders, noise, pairs, stored_as

from chalkgrad.autograd.ops.images.pooling import avg_pool2d, max_pool2d, max_unpool2d, spread
from chalkgrad.autograd.ops.images.windows import count_windows

batches = st.sampled_from([1, 2, 12])
borders = st.just(((0, 0), (0, 0))) | st.tuples(pairs(0, 2), pairs(0, 2))


@settings(max_examples=150)
@given(
    batches, pairs(1, 8), pairs(1, 4), st.none() | pairs(1, 3), borders, pairs(1, 2), memory_orders
)
def test_pools(batch, image, size, stride, padding, dilation, order):
    slide = {"stride": stride or size, "padding": padding, "dilation": dilation}
    counts, options = count_windows(image, size, slide), {"size": size, "slide": slide}
    assume(min(counts) > 0)
    x = stored_as(noise(batch, 3, *image).round(), order)  # rounded, to make ties
    upstream = stored_as(noise(batch, 3, *counts), order)
    x.flags.writeable = upstream.flags.writeable = False

    for op, inputs, more in [
        (max_pool2d, [x], {}),
        (max_unpool2d, [upstream, x, max_pool2d.forward(x, **options)], {}),
        (avg_pool2d, [x], {}),
        (spread, [upstream], {"image": image}),
    ]:
        quick, plain = (form(*inputs, **options, **more) for form in (op, op.forward))
        np.testing.assert_allclose(quick, plain, atol=1e-12, strict=True)
        assert not any(np.shares_memory(quick, array) for array in inputs)


@given(batches, memory_orders)
def test_one_large_window(batch, order):
    x, upstream = stored_as(noise(batch, 3, 5, 6).round(), order), noise(batch, 3, 1, 1)
    slide = {"stride": (5, 6), "padding": ((0, 0), (0, 0)), "dilation": (1, 1)}
    inputs = upstream, x, x.max((2, 3), keepdims=True)
    forms = max_unpool2d, max_unpool2d.forward
    np.testing.assert_array_equal(*(form(*inputs, size=(5, 6), slide=slide) for form in forms))
