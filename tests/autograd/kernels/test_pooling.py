"""The pooling kernels compute what the readable ops and their rules define."""

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from image_cases import memory_orders, noise, pairs, stored_as

from chalkgrad.autograd.kernels.taps import count_windows
from chalkgrad.autograd.ops.pooling import avg_pool2d, max_pool2d, spread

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

    y, backward = max_pool2d.fast(x, **options)
    by_rule = max_pool2d.rules[0](upstream, (x, y), options, (True,))
    for fast, readable in [
        (y, max_pool2d.forward(x, **options)),
        (backward(upstream, (True,))[0], by_rule),
        (avg_pool2d(x, **options), avg_pool2d.forward(x, **options)),
        (
            spread(upstream, image=image, **options),
            spread.forward(upstream, image=image, **options),
        ),
    ]:
        np.testing.assert_allclose(fast, readable, atol=1e-12, strict=True)
