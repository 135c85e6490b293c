"""Pooling and resizing give PyTorch's values, and send gradients where PyTorch does."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from image_cases import assert_as_in_torch, noise, pairs

import chalkgrad as cg
from chalkgrad.nn import functional as F

flags = st.booleans()


def with_ties(*shape):
    return noise(*shape).round()


@given(pairs(1, 9), pairs(1, 4), st.none() | pairs(1, 3), pairs(0, 1), pairs(1, 2), flags)
def test_max_pool2d(torch, image, size, stride, padding, dilation, ceil_mode):
    # A dilated window can miss a tiny image altogether, and then PyTorch writes out of bounds.
    assume(all(n >= d for n, d in zip(image, dilation)))
    window = size, stride, padding, dilation, ceil_mode
    assert_as_in_torch(torch, lambda F, x: F.max_pool2d(x, *window), with_ties(2, 3, *image))


@given(pairs(1, 9), pairs(1, 4), pairs(1, 3), pairs(0, 1), flags, flags, st.sampled_from([None, 3]))
def test_avg_pool2d(torch, image, size, stride, padding, ceil_mode, count_padding, divisor):
    window = size, stride, padding, ceil_mode, count_padding, divisor
    assert_as_in_torch(torch, lambda F, x: F.avg_pool2d(x, *window), noise(2, 3, *image))


@pytest.mark.parametrize("shape", [(2, 8), (3, 2, 7)])
@pytest.mark.parametrize("name", ["max_pool1d", "avg_pool1d"])
def test_one_dimension(torch, name, shape):
    assert_as_in_torch(
        torch, lambda F, x: getattr(F, name)(x, 3, 2, 1, ceil_mode=True), noise(*shape)
    )
    assert_as_in_torch(torch, lambda F, x: getattr(F, f"adaptive_{name}")(x, 3), noise(*shape))


@given(pairs(1, 9), pairs(1, 7) | st.sampled_from([1, (None, 2)]), st.sampled_from(["max", "avg"]))
def test_adaptive_pools(torch, image, target, kind):
    name = f"adaptive_{kind}_pool2d"
    assert_as_in_torch(torch, lambda F, x: getattr(F, name)(x, target), with_ties(2, 2, *image))


def test_indices_of_the_winners(torch):
    x = with_ties(2, 3, 6, 7)
    ours, theirs = (
        T.nn.functional.max_pool2d(T.tensor(x), 3, 2, 1, return_indices=True)[1].numpy()
        for T in (cg, torch)
    )
    np.testing.assert_array_equal(ours, theirs, strict=True)


def test_the_last_of_several_nans_wins(torch):
    x = noise(2, 2, 6, 6)
    x[x > 0.5] = np.nan
    for window in [(2,), (3, 2, 1), (6,)]:
        assert_as_in_torch(torch, lambda F, x, w=window: F.max_pool2d(x, *w), x)
        assert_as_in_torch(torch, lambda F, x, w=window: F.max_pool1d(x[0], *w), x)
    assert_as_in_torch(torch, lambda F, x: F.adaptive_max_pool2d(x, 4), x)
    ours, theirs = (
        T.nn.functional.max_pool2d(T.tensor(x), 3, return_indices=True)[1] for T in (cg, torch)
    )
    assert ours.tolist() == theirs.tolist()


@pytest.mark.parametrize("special", [-np.inf, np.inf, np.nan])
def test_max_pool_of_special_values(torch, special):
    x = noise(1, 2, 6, 6)
    x[0, 0, 3, 2] = special
    x[0, 1] = -np.inf
    assert_as_in_torch(torch, lambda F, x: F.max_pool2d(x, 3, 2, 1), x)
    assert_as_in_torch(torch, lambda F, x: F.max_pool2d(x, 2), x)


def test_the_maximum_of_integers_is_an_integer():
    y = F.max_pool2d(-cg.arange(16).reshape(1, 4, 4), 2, padding=1)
    assert y.dtype == cg.int64 and y.tolist() == [[[0, -1, -3], [-4, -5, -7], [-12, -13, -15]]]


def test_an_infinite_gradient_reaches_only_the_winner():
    x = cg.tensor([[[1.0, 4.0], [3.0, 2.0]]], requires_grad=True)
    F.max_pool2d(x, 2).backward(cg.tensor([[[np.inf]]]))
    assert x.grad.tolist() == [[[0, np.inf], [0, 0]]]


targets = st.fixed_dictionaries({"size": pairs(1, 12)}) | st.fixed_dictionaries(
    {"scale_factor": st.sampled_from([1, 2, 3, 0.5, 1.5, 1.1, 2.3, (2, 1)])}
)
blending = st.fixed_dictionaries({"mode": st.just("bilinear"), "align_corners": flags})


@given(pairs(2, 7), targets, st.just({}) | blending)
def test_interpolate(torch, image, target, mode):
    assert_as_in_torch(torch, lambda F, x: F.interpolate(x, **target, **mode), noise(2, 2, *image))


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_interpolate_a_signal(torch, mode):
    assert_as_in_torch(torch, lambda F, x: F.interpolate(x, None, 2, mode), noise(2, 3, 5))


@pytest.mark.parametrize("special", [np.inf, np.nan])
def test_a_special_value_reaches_only_its_neighbours(torch, special):
    x = noise(1, 2, 10, 10)
    x[0, 0, 4, 4] = special
    assert_as_in_torch(torch, lambda F, x: F.interpolate(x, None, 2, "bilinear"), x)
    assert_as_in_torch(torch, lambda F, x: F.adaptive_avg_pool2d(x, 6), x)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: F.max_pool2d(x, 2, padding=2), "at most half"),
        (lambda x: F.max_pool2d(x, 5), "a window of 5x5 does not fit"),
        (lambda x: F.avg_pool2d(x, 2, divisor_override=0), "cannot be 0"),
        (lambda x: F.adaptive_max_pool2d(x, 2, return_indices=True), "no return_indices"),
        (lambda x: F.adaptive_avg_pool2d(x[:, :, :0], 2), "nothing to pool"),
        (lambda x: F.max_pool2d(x.numpy(), 2), "Convert it with tensor"),
        (lambda x: F.interpolate(x.numpy(), 8), "Convert it with tensor"),
        (lambda x: F.interpolate(x[:, :, :0], 8), "nothing to resize"),
        (lambda x: F.interpolate(x), "either size or scale_factor"),
        (lambda x: F.interpolate(x, 8, mode="bicubic"), "'nearest', 'bilinear'"),
        (lambda x: F.interpolate(x, scale_factor=0.1), "cannot scale"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(cg.ChalkgradError, match=message):
        call(cg.zeros(1, 1, 4, 4))
