"""The kernels of the normalization ops compute what the readable ops define."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from image_cases import memory_orders, noise, stored_as

import chalkgrad as cg
from chalkgrad.autograd.ops.images import channels, normalization

shapes = st.sampled_from([(3, 4, 2, 5), (1, 4, 3, 1), (2, 4, 1, 1), (20, 4, 3, 16)])


@given(memory_orders, memory_orders, shapes)
def test_values_in_any_memory_order(order, other_order, shape):
    x, other = stored_as(noise(*shape), order), stored_as(noise(*shape, seed=1), other_order)
    x.flags.writeable = other.flags.writeable = False
    vectors, moments = (noise(4), noise(4, seed=1)), normalization.batch_moments.forward(x)
    dy, y = channels.grouped(other, 2), channels.grouped(x, 2)
    for op, inputs, options in [
        (channels.channel_sum, [x], {}),
        (channels.channel_dot, [other, x], {}),
        (channels.scale_channels, [x, *vectors], {}),
        (normalization.batch_moments, [x], {}),
        (normalization.batch_norm, [x, moments, *vectors], {"eps": 0.1}),
        (normalization.group_norm, [x, *vectors], {"groups": 2, "eps": 0.1}),
        (normalization.group_norm, [x, None, None], {"groups": 4, "eps": 0.1}),
        (normalization.layer_norm, [x, x[0, 0], x[0, 1]], {"dims": 2, "eps": 0.1}),
        (normalization.standardize_backward, [dy, y, 9 + y[:, :, :1, :1, :1]], {"dims": 3}),
    ]:
        quick, plain = (form(*inputs, **options) for form in (op, op.forward))
        np.testing.assert_allclose(quick, plain, atol=1e-10, strict=True)


@given(memory_orders, shapes)
def test_the_rules_agree_with_the_steps(order, shape):
    x = cg.from_numpy(stored_as(noise(*shape), order)).requires_grad_()
    upstream = cg.tensor(noise(*shape, seed=1))
    for op, sizes, options in [
        (normalization.group_norm, (4,), {"groups": 2, "eps": 0.1}),
        (normalization.layer_norm, shape[2:], {"dims": 2, "eps": 0.1}),
    ]:
        inputs = [x, *(cg.tensor(noise(*sizes, seed=i), requires_grad=True) for i in (2, 3))]
        by_rules, by_steps = (
            cg.autograd.grad(form(*inputs, **options), inputs, upstream)
            for form in (op, op.forward)
        )
        for got, expected in zip(by_rules, by_steps, strict=True):
            np.testing.assert_allclose(got.numpy(), expected.numpy(), atol=1e-10)
