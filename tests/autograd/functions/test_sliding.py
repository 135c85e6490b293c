"""Convolutions: PyTorch's numbers, the lectures' facts, and the messages for common mistakes."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from image_cases import assert_as_in_torch, noise, pairs

import chalkgrad as cg
from chalkgrad.nn import functional as F

few = st.integers(1, 3)


@given(few, few, few, few, pairs(1, 9), pairs(1, 4), pairs(1, 3), pairs(0, 4), pairs(1, 2))
def test_conv2d(torch, batch, groups, ins, outs, image, size, stride, padding, dilation):
    assert_as_in_torch(
        torch,
        lambda F, x, w, b: F.conv2d(x, w, b, stride, padding, dilation, groups),
        noise(batch, groups * ins, *image),
        noise(groups * outs, ins, *size),
        noise(groups * outs),
    )


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@given(pairs(1, 6), pairs(1, 5), pairs(1, 3), st.sampled_from(["same", "valid"]))
def test_padding_by_name(torch, image, size, dilation, padding):
    assert_as_in_torch(
        torch,
        lambda F, x, w: F.conv2d(x, w, padding=padding, dilation=dilation),
        noise(2, *image),
        noise(3, 2, *size),
    )


@given(few, few, pairs(1, 5), pairs(1, 4), pairs(1, 3), pairs(0, 2), pairs(0, 1), pairs(1, 3))
@example(1, 1, (3, 3), (2, 2), (1, 1), (0, 1), (1, 1), (2, 2))
def test_conv_transpose2d(torch, batch, groups, image, size, stride, padding, extra, dilation):
    axes = zip(image, size, stride, padding, extra, dilation)
    if any((n - 1) * s - 2 * p + d * (k - 1) + e + 1 == 0 for n, k, s, p, e, d in axes):
        return  # PyTorch gives an empty image or an error, depending on its backend
    assert_as_in_torch(
        torch,
        lambda F, y, w, b: F.conv_transpose2d(y, w, b, stride, padding, extra, groups, dilation),
        noise(batch, groups * 2, *image),
        noise(groups * 2, 3, *size),
        noise(groups * 3),
    )


@given(st.sampled_from([(), (1,), (3,)]), st.integers(3, 9), few, few, st.integers(0, 1), few)
def test_one_dimension(torch, batch, length, size, stride, padding, dilation):
    for name in ("conv1d", "conv_transpose1d"):

        def convolution(F, x, w, name=name):
            return getattr(F, name)(x, w, stride=stride, padding=padding, dilation=dilation)

        assert_as_in_torch(torch, convolution, noise(*batch, 2, length), noise(2, 2, size))


@given(pairs(2, 6), pairs(1, 3), pairs(1, 2), pairs(0, 1), pairs(1, 2))
def test_unfold_then_fold(torch, image, size, dilation, padding, stride):
    def there_and_back(F, x):
        columns = F.unfold(x, size, dilation, padding, stride)
        return F.fold(columns * columns[:, :1], image, size, dilation, padding, stride)

    assert_as_in_torch(torch, there_and_back, noise(2, 2, *image))


@given(st.integers(1, 7), st.integers(1, 7), st.sampled_from(["full", "same", "valid"]))
def test_convolve_is_numpys(n, k, mode):
    u, w = noise(n), noise(k, seed=1)
    out = cg.convolve(cg.tensor(u), cg.tensor(w), mode)
    np.testing.assert_allclose(out.numpy(), np.convolve(u, w, mode), strict=True)


def test_convolve_takes_lists_of_integers():
    assert cg.convolve([1, 2, 3], [1, -1]).tolist() == [1, 1, 1, -3]


def test_the_jacobian_of_convolve_is_the_toeplitz_matrix():
    w = cg.tensor([1.0, 2.0, 3.0])
    jacobian = cg.autograd.functional.jacobian(lambda u: cg.convolve(u, w), cg.zeros(3))
    assert jacobian.tolist() == [[1, 0, 0], [2, 1, 0], [3, 2, 1], [0, 3, 2], [0, 0, 3]]


@pytest.mark.parametrize(("stride", "outputs"), [(1, 5), (2, 3), (3, 2)])
def test_seven_inputs_and_a_filter_of_three(stride, outputs):
    y = F.conv2d(cg.ones(1, 1, 7, 7), cg.ones(1, 1, 3, 3), stride=stride)
    assert y.shape == (1, 1, outputs, outputs)


def test_a_shifted_image_gives_a_shifted_output():
    x, w = cg.tensor(noise(1, 2, 8, 8)), cg.tensor(noise(3, 2, 3, 3))
    assert cg.allclose(F.conv2d(x[:, :, 2:, 1:], w), F.conv2d(x, w)[:, :, 2:, 1:])


def test_an_empty_batch():
    x, w = cg.ones(0, 2, 5, 5, requires_grad=True), cg.ones(3, 2, 3, 3, requires_grad=True)
    y = F.avg_pool2d(F.max_pool2d(F.conv2d(x, w, cg.ones(3), padding=1), 2), 2)
    y.sum().backward()
    assert y.shape == (0, 3, 1, 1) and x.grad.shape == x.shape and not w.grad.any()


@pytest.mark.parametrize(
    ("shape", "channels", "mend"),
    [
        ((8, 32, 32, 3), 3, r"images\.permute\(0, 3, 1, 2\)"),
        ((8, 28, 28, 1), 1, r"images\.permute\(0, 3, 1, 2\)"),
        ((32, 32, 3), 3, r"images\.permute\(2, 0, 1\)"),
        ((8, 28, 28), 1, r"images\.unsqueeze\(1\)"),
        ((8, 784), 1, r"images\.view\(-1, C, H, W\)"),
        ((8, 4, 9, 9), 3, r"expects 3 channels, but images \(8, 4, 9, 9\).* has 4"),
        ((8, 3, 2, 9), 3, r"a window of 3x3 does not fit in images \(8, 3, 2, 9\)"),
    ],
)
def test_a_misshapen_input_is_told_its_mend(shape, channels, mend):
    images = cg.zeros(shape)
    with pytest.raises(cg.ShapeError, match=mend):
        F.conv2d(images, cg.zeros(5, channels, 3, 3))


def test_raw_pixels_are_refused():
    pixels = cg.zeros(1, 1, 4, 4, dtype=cg.uint8)
    with pytest.raises(cg.DTypeError, match=r"pixels\.float\(\) / 255"):
        F.conv2d(pixels, cg.zeros(1, 1, 3, 3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stride": 0}, "stride must be"),
        ({"stride": 1.5}, "stride must be"),
        ({"padding": -1}, "padding must be"),
        ({"padding": (1, 1, 1)}, "padding must be"),
        ({"padding": "full"}, '"same" or "valid"'),
        ({"padding": "same", "stride": 2}, "needs a stride of 1"),
        ({"groups": 2}, "2 equal groups"),
        ({"bias": cg.zeros(2)}, "one entry for each output channel"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(cg.ChalkgradError, match=message):
        F.conv2d(cg.zeros(1, 2, 5, 5), cg.zeros(3, 2, 3, 3), **options)
