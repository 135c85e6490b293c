"""The normalization layers give PyTorch's numbers, in training and after it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from image_cases import assert_as_in_torch, assert_same_layer, noise

import chalkgrad as cg
from chalkgrad import nn

shapes = st.lists(st.integers(1, 4), max_size=2).map(lambda rest: (3, 4, *rest))


@pytest.mark.parametrize(
    ("name", "args", "options", "shape"),
    [
        ("BatchNorm1d", (3,), {}, (5, 3)),
        ("BatchNorm1d", (3,), {"momentum": None}, (1, 3, 4)),
        ("BatchNorm2d", (2,), {"momentum": 0.3, "eps": 0.1}, (3, 2, 20, 20)),
        ("BatchNorm2d", (2,), {"affine": False}, (3, 2, 2, 3)),
        ("BatchNorm2d", (2,), {"track_running_stats": False, "bias": False}, (3, 2, 1, 1)),
        ("LayerNorm", (4,), {}, (2, 3, 4)),
        ("LayerNorm", (4,), {"bias": False}, (4,)),
        ("LayerNorm", ([3, 4],), {"elementwise_affine": False}, (2, 3, 4)),
        ("GroupNorm", (2, 6), {}, (2, 6, 3, 2)),
        ("GroupNorm", (1, 4), {"affine": False}, (3, 4)),
    ],
)
def test_layer(torch, name, args, options, shape):
    assert_same_layer(torch, lambda nn: getattr(nn, name)(*args, **options), shape)


@given(shapes, st.sampled_from([1, 2]))
def test_functions(torch, shape, groups):
    x, weight, bias = noise(*shape) + 3, noise(4), noise(4, seed=1)
    for function in (
        lambda F, x, w, b: F.batch_norm(x, None, None, w, b, training=True),
        lambda F, x, w, b: F.group_norm(x, groups, w, b),
        lambda F, x, w, b: F.layer_norm(x.movedim(1, -1), (4,), w, b),
    ):
        assert_as_in_torch(torch, function, x, weight, bias)


@pytest.mark.parametrize("layer", [nn.BatchNorm1d(4), nn.LayerNorm(200), nn.GroupNorm(2, 4)])
def test_a_large_mean_does_not_swamp_the_variance(layer):
    x = cg.tensor(noise(8, 4, 200), dtype=cg.float32)
    assert cg.allclose(layer(x + 1000), layer(x), atol=2e-3)


def test_a_constant_channel_gives_the_bias():
    assert nn.BatchNorm1d(2)(cg.full((7, 2), 0.3)).abs().max() < 1e-4


def test_running_statistics_have_no_history_and_reset():
    layer = nn.BatchNorm1d(3)
    layer(cg.randn(4, 3, requires_grad=True))
    assert layer.running_mean.any() and not layer.running_mean.requires_grad
    layer.reset_parameters()
    assert layer.running_var.tolist() == [1, 1, 1] and layer.num_batches_tracked == 0


def test_one_value_trains_nothing_but_can_be_predicted():
    layer, sample = nn.BatchNorm1d(3), cg.ones(1, 3)
    with pytest.raises(cg.ShapeError, match=r"(?s)sample \(1, 3\).*model\.eval\(\).*drop_last"):
        layer(sample)
    assert layer.num_batches_tracked == 0
    assert layer.eval()(sample).shape == (1, 3)


@pytest.mark.parametrize(
    ("layer", "shape", "mend"),
    [
        (nn.BatchNorm2d(3), (4, 8, 8, 3), r"x\.permute\(0, 3, 1, 2\)"),
        (nn.BatchNorm2d(3), (3, 8, 8), r"x\.unsqueeze\(0\)"),
        (nn.BatchNorm2d(3), (4, 3), "BatchNorm1d for vectors"),
        (nn.BatchNorm1d(3), (4, 7, 3), r"x\.permute\(0, 2, 1\)"),
        (nn.BatchNorm1d(3), (4, 5), "expects 3 channels"),
        (nn.LayerNorm(3), (4, 3, 5), r"ends in \(3,\)"),
        (nn.GroupNorm(2, 4), (2, 6, 3), "expects 4 channels"),
        (nn.GroupNorm(2, 4, affine=False), (2, 5, 3), "2 equal groups"),
    ],
)
def test_a_misshapen_input_is_told_its_mend(layer, shape, mend):
    x = cg.zeros(shape)
    with pytest.raises(cg.ShapeError, match=mend):
        layer(x)
