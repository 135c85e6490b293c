"""The models have the published sizes and names, and run forward and backward."""

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad import nn
from chalkgrad.nn import models


@pytest.mark.parametrize(
    ("build", "count", "image", "names"),
    [
        (models.lenet5, 61_706, (1, 28, 28), "features.3.weight classifier.4.bias"),
        (models.alexnet, 61_100_840, (3, 63, 63), "features.10.weight classifier.6.bias"),
        (models.vgg16, 138_357_544, (3, 32, 32), "features.28.weight classifier.3.bias"),
        (
            models.googlenet,
            6_624_904,
            (3, 64, 64),
            "conv3.bn.running_var inception4e.branch3.1.conv.weight inception5b.branch4.1.bn.bias",
        ),
        (models.resnet18, 11_689_512, (3, 40, 40), "layer4.0.downsample.1.running_mean"),
        (models.resnet20, 269_722, (3, 32, 32), "layer3.2.conv2.weight fc.bias"),
        (models.resnet34, 21_797_672, (3, 40, 40), "layer3.5.bn2.weight"),
        (
            models.resnet50,
            25_557_032,
            (3, 40, 40),
            "layer1.0.downsample.0.weight layer4.2.bn3.bias",
        ),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_model(build, count, image, names):
    cg.manual_seed(0)
    model = build()
    assert sum(p.numel() for p in model.parameters()) == count
    assert set(names.split()) <= set(model.state_dict())
    logits = model(cg.randn(2, *image))
    assert logits.shape == (2, 10 if count < 10**6 else 1000)
    nn.functional.cross_entropy(logits, cg.tensor([3, 7])).backward()
    for name, p in model.named_parameters():
        assert p.grad.shape == p.shape and p.grad.any() and np.isfinite(p.grad.array).all(), name


@pytest.mark.parametrize(
    ("block", "channels"),
    [
        (lambda: nn.BasicBlock(2, 2), 2),
        (lambda: nn.BasicBlock(2, 3, stride=2), 3),
        (lambda: nn.Bottleneck(2, 2), 8),
        (lambda: nn.InceptionBlock(2, 1, 2, 2, 1, 3, 1, large_size=5), 7),
    ],
)
def test_a_blocks_gradient_matches_finite_differences(block, channels):
    cg.manual_seed(0)
    block, x = block().double(), cg.randn(2, 2, 3, 3, dtype=cg.float64, requires_grad=True)
    assert block(x).shape[1] == channels
    assert cg.gradcheck(block, [x])


def test_a_block_that_has_learned_nothing_passes_the_gradient_on_unchanged():
    block, x = nn.BasicBlock(2, 2), (cg.rand(2, 2, 4, 4) + 1).requires_grad_()
    nn.init.zeros_(block.bn2.weight)
    upstream = cg.randn(2, 2, 4, 4)
    block(x).backward(upstream)
    assert cg.equal(x.grad, upstream)


def test_the_shortcut_without_parameters():
    x = cg.arange(8.0).reshape(1, 2, 1, 4)
    shortcut = models.resnet20().layer2[0].downsample
    assert shortcut(x)[0, :, 0].tolist() == [[0, 0], [0, 2], [4, 6], [0, 0]]


@pytest.mark.parametrize("request_", [{"pretrained": True}, {"weights": "DEFAULT"}])
def test_asking_for_trained_weights_says_how_to_load_them(request_):
    with pytest.raises(cg.InputError, match="load_state_dict"):
        models.resnet18(**request_)
