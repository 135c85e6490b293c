"""The convolution and pooling layers: PyTorch's parameters, printing and numbers."""

import pytest
from image_cases import assert_same_layer

import chalkgrad as cg
from chalkgrad import nn

IMAGES, SIGNALS = (2, 4, 6, 7), (2, 4, 9)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(
    ("build", "shape"),
    [
        (lambda nn: nn.Conv2d(4, 3, 3), IMAGES),
        (lambda nn: nn.Conv2d(4, 6, (2, 3), (2, 1), 1, 2, groups=2, bias=False), IMAGES),
        (lambda nn: nn.Conv2d(4, 3, 4, padding="same"), IMAGES[1:]),
        (lambda nn: nn.Conv2d(4, 3, 3, padding=(1, 2), padding_mode="reflect"), IMAGES),
        (lambda nn: nn.Conv2d(4, 3, 2, padding="same", padding_mode="circular"), IMAGES),
        (lambda nn: nn.Conv1d(4, 3, 3, 2, 2, padding_mode="replicate"), SIGNALS),
        (lambda nn: nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2), IMAGES),
        (lambda nn: nn.ConvTranspose1d(4, 3, 4, 2, 1), SIGNALS),
        (lambda nn: nn.MaxPool2d(3, 2, ceil_mode=True), IMAGES),
        (lambda nn: nn.MaxPool1d(2), SIGNALS),
        (lambda nn: nn.AvgPool2d(3, 2, 1, count_include_pad=False), IMAGES),
        (lambda nn: nn.AvgPool1d((2,), (2,), (1,)), SIGNALS),
        (lambda nn: nn.AdaptiveAvgPool2d((1, 1)), IMAGES),
        (lambda nn: nn.AdaptiveAvgPool1d(2), SIGNALS),
        (lambda nn: nn.AdaptiveMaxPool2d(3), IMAGES),
        (lambda nn: nn.AdaptiveMaxPool1d(1), (2, 3, 40)),
        (lambda nn: nn.Upsample(scale_factor=2.0), IMAGES),
        (lambda nn: nn.Upsample((9, 5), mode="bilinear", align_corners=True), IMAGES),
    ],
)
def test_layer(torch, build, shape):
    assert_same_layer(torch, build, shape)


def test_a_3x3_convolution_from_3_to_16_channels_has_448_parameters():
    assert sum(p.numel() for p in nn.Conv2d(3, 16, 3).parameters()) == 448


def test_filters_start_within_one_over_the_root_of_their_size():
    layer = nn.Conv2d(4, 200, 5)
    assert 0.09 < layer.weight.abs().max() <= 0.1 and 0.09 < layer.bias.abs().max() <= 0.1


def test_output_size_chooses_among_the_sizes_that_a_stride_merges():
    layer, y = nn.ConvTranspose2d(1, 1, 3, stride=2), cg.ones(1, 1, 3, 3)
    assert layer(y, output_size=(1, 1, 7, 8)).shape == (1, 1, 7, 8)
    with pytest.raises(cg.ShapeError, match=r"from \(7, 7\) to \(8, 8\)"):
        layer(y, output_size=(9, 9))


@pytest.mark.parametrize(
    "build",
    [
        lambda: nn.Conv2d(3, 4, 3, groups=2),
        lambda: nn.Conv2d(3, 4, 0),
        lambda: nn.Conv2d(3, 4, 3, stride=2, padding="same"),
        lambda: nn.Conv2d(3, 4, 3, padding_mode="mirror"),
        lambda: nn.ConvTranspose2d(3, 4, 3, padding="same"),
    ],
)
def test_impossible_settings_are_refused_at_once(build):
    with pytest.raises(cg.InputError):
        build()
