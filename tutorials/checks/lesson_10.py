"""Vanishing gradients and ResNet."""

import numpy as np

from ... import nn
from ...autograd import Generator, grad, rand, tensor
from ..exercise import close, exercise, numbers, require, require_backward, require_close


@exercise("Find the local gradient of one layer, with and without the skip. In a chain, multiply.")
def exercise_1(plain_factor, factor_with_skips):
    plain = skipping = x = tensor(1.0, requires_grad=True)
    for _ in range(10):
        plain, skipping = 0.1 * plain, skipping + 0.1 * skipping
    require_close(plain_factor, grad(plain, x)[0], "plain_factor", tolerance=0.01)
    require(not close(factor_with_skips, 1), "That counts only the path that skips every layer.")
    require_close(factor_with_skips, grad(skipping, x)[0], "factor_with_skips", tolerance=0.01)


@exercise("Go back through the tanh, whose slope is `1 - f**2`, and the product. x is used twice.")
def exercise_2(residual_forward, residual_backward):
    rng = np.random.default_rng(0)
    x, W = rng.normal(size=(5, 3)), rng.normal(size=(3, 3))
    require_backward(residual_forward, residual_backward, (x, W), x + np.tanh(x @ W))


@exercise("A convolution has (channels out) × (channels in) × height × width weights.")
def exercise_3(direct_weights, bottleneck_weights):
    def weights(block):
        return [layer.weight.numel() for layer in block.modules() if isinstance(layer, nn.Conv2d)]

    require_close(direct_weights, weights(nn.BasicBlock(256, 256))[0], "direct_weights", 0)
    require_close(bottleneck_weights, sum(weights(nn.Bottleneck(256, 64))), "bottleneck_weights", 0)


@exercise("Begin as `saliency` does, but go back from the loss. `.sign()` says up or down.")
def exercise_4(fool):
    # Mid-grey pixels, so that an answer may keep its pixels between 0 and 1, or not.
    images = 0.25 + rand(3, 1, 8, 8, generator=Generator().manual_seed(0)) / 2
    labels = tensor([3, 0, 7])
    model = nn.Sequential(nn.Flatten(), nn.Linear(64, 10))
    start = images.clone().requires_grad_()
    (uphill,) = grad(nn.functional.cross_entropy(model(start), labels), start)
    got = fool(model, images, labels, 0.1)
    require(got is not None, "The function returned None. Is a `return` missing?")
    move = tensor(numbers(got)) - start
    require(close(move.abs(), np.full(start.shape, 0.1)), "Each pixel should move by just `size`.")
    require(not (move * uphill <= 0).all(), "That lowers the loss: it helps the network.")
    require((move * uphill >= 0).all(), "Some pixels move the way that lowers the loss.")
