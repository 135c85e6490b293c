"""Each method of convolution computes what the readable ops define."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from image_cases import memory_orders, noise, pairs, stored_as, value_and_gradients

import chalkgrad as cg
from chalkgrad.autograd.kernels.images import columns, convolution, patches, tiles
from chalkgrad.autograd.kernels.images.layout import from_rows, to_rows
from chalkgrad.autograd.ops.images.convolution import conv2d, conv2d_filters, conv2d_transpose
from chalkgrad.autograd.ops.images.windows import count_windows

few = st.integers(1, 3)
slides = st.fixed_dictionaries(
    {"stride": pairs(1, 3), "padding": st.tuples(pairs(0, 4), pairs(0, 4)), "dilation": pairs(1, 2)}
)
SAME = {"stride": (1, 1), "padding": ((1, 1), (1, 1)), "dilation": (1, 1)}


def by_definition(batch, groups, ins, outs, image, size, slide):
    """Images, filters and an upstream gradient; then the output and the two gradients."""
    assume(min(count_windows(image, size, slide)) > 0)
    x, w = noise(batch, groups * ins, *image), noise(groups * outs, ins, *size)
    options = {"slide": slide, "groups": groups}
    y = conv2d.forward(x, w, None, **options)
    upstream = noise(*y.shape, seed=1)
    dx = conv2d_transpose.forward(upstream, w, image=image, **options)
    return x, w, upstream, y, dx, conv2d_filters.forward(x, upstream, size=size, **options)


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-10, atol=1e-10, strict=True)


def check_method(method, batch, groups, ins, outs, image, size, slide):
    x, w, upstream, y, dx, dw = by_definition(batch, groups, ins, outs, image, size, slide)
    options = {"slide": slide, "groups": groups}
    close(from_rows(method.convolve(to_rows(x), w, slide, groups)), y)
    close(method.filter_gradient(to_rows(x), to_rows(upstream), size, slide, groups), dw)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(convolution, "choose", lambda *_: method)
        close(conv2d_transpose(upstream, w, image=image, **options), dx)


@pytest.mark.parametrize("method", [columns, patches])
@settings(max_examples=120)
@given(few, few, few, few, pairs(1, 9), pairs(1, 4), slides, st.booleans())
def test_direct_methods(method, batch, groups, ins, outs, image, size, slide, in_bands):
    if method is columns and slide["stride"][0] > 1:
        slide = {**slide, "dilation": (1, slide["dilation"][1])}
    with pytest.MonkeyPatch.context() as patch:
        if in_bands:  # as large images are
            patch.setattr(columns, "BAND_BYTES", 500)
            patch.setattr(patches, "BAND_PLACES", 20)
        check_method(method, batch, groups, ins, outs, image, size, slide)


@given(few, few, few, pairs(1, 9), pairs(3, 6), pairs(1, 3))
def test_when_the_size_is_kept(batch, groups, outs, image, size, dilation):
    reaches = [gap * (k - 1) for k, gap in zip(size, dilation)]
    slide = {**SAME, "dilation": dilation, "padding": tuple((n // 2, n - n // 2) for n in reaches)}
    check_method(columns, batch, groups, 3, outs, image, size, slide)


@pytest.mark.parametrize(("rows", "inner", "columns"), [(16, 144, 900), (5, 1, 7), (700, 400, 9)])
@pytest.mark.parametrize("cut", [False, True])
def test_products_in_tiles(rows, inner, columns, cut, monkeypatch):
    monkeypatch.setattr(tiles, "HAS_AVX512", cut)
    a, b, out = noise(rows, inner), noise(3, inner, columns), np.empty((3, rows, columns))
    tiles.multiply(a, b, out)
    close(out, a @ b)
    upstream, total = noise(3, rows, columns), np.ones((inner, rows))
    tiles.add_products(b, upstream, total)
    close(total, 1 + (b @ upstream.mT).sum(0))


@given(few, few, pairs(1, 6), pairs(1, 3), slides, memory_orders)
def test_kernels_read_any_memory_order_and_write_no_input(batch, groups, image, size, slide, order):
    *inputs, y, dx, dw = by_definition(batch, groups, 2, 2, image, size, slide)
    x, w, upstream = (stored_as(array, order) for array in inputs)
    for array in (x, w, upstream):
        array.flags.writeable = False
    options = {"slide": slide, "groups": groups}
    close(conv2d(x, w, np.ones(len(w)), **options), y + 1)
    close(conv2d_transpose(upstream, w, image=image, **options), dx)
    close(conv2d_filters(x, upstream, size=size, **options), dw)


@given(few, few, pairs(1, 6), pairs(1, 3), slides)
def test_filters_per_sample(batch, groups, image, size, slide):
    x, _, upstream, *_ = by_definition(batch, groups, 2, 3, image, size, slide)
    expected = [
        conv2d_filters.forward(a[None], b[None], size=size, slide=slide, groups=groups)
        for a, b in zip(x, upstream)
    ]
    x, upstream = (a.reshape(1, -1, *a.shape[2:]) for a in (x, upstream))
    side_by_side = conv2d_filters(x, upstream, size=size, slide=slide, groups=batch * groups)
    close(side_by_side, np.concatenate(expected))


@pytest.mark.parametrize("k", [3, 5, 7])
def test_a_large_layer_keeps_five_digits_in_float32(torch, k):
    x, w = noise(16, 32, 10, 10), noise(24, 32, k, k) / (32 * k * k) ** 0.5

    def layer(F, x, w):
        return F.conv2d(x, w, padding=k // 2)

    exact = value_and_gradients(torch, layer, [x, w])
    rounded = value_and_gradients(cg, layer, [x.astype(np.float32), w.astype(np.float32)])
    for ours, theirs in zip(rounded, exact):
        assert ours.dtype == np.float32
        assert np.abs(ours - theirs).max() < 1e-5 * np.abs(theirs).max()


def test_whole_numbers_give_exact_zeros_and_ties(torch):
    x, w = np.zeros((16, 16, 16, 16), np.float32), noise(16, 16, 3, 3).round().astype(np.float32)
    x[:, :, 6:9, 6:9] = noise(16, 16, 3, 3).round()  # a mark on a flat background
    results = []
    for T in (cg, torch):
        F, images = T.nn.functional, T.tensor(x, requires_grad=True)
        F.max_pool2d(F.conv2d(images, T.tensor(w), padding=1).relu(), 2).sum().backward()
        results.append(images.grad.numpy())
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("batch", [1, 32])
def test_nothing_reaches_past_the_window(batch):
    x, w = cg.randn(batch, 16, 32, 32, requires_grad=True), cg.randn(16, 16, 3, 3)
    window = [[row, column] for row in (4, 5, 6) for column in (6, 7, 8)]
    cg.nn.functional.conv2d(x, w, padding=1)[0, 0, 5, 7].backward()
    assert np.argwhere(x.grad.numpy()[0, 0]).tolist() == window

    holed = x.detach().clone()
    holed[0, 0, 5, 7] = np.nan
    y = cg.nn.functional.conv2d(holed, w, padding=1)
    assert np.argwhere(y.isnan().numpy()[0, 0]).tolist() == window
