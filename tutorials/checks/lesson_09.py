"""Pooling, and a convolutional network."""

import numpy as np

from ...autograd import creation, no_grad, tensor
from ...datasets import digits
from ...nn import functional as F
from ..exercise import close, exercise, require, require_backward, require_close


@exercise(
    "Follow one side of the image through the four layers. For the field, go backwards from one "
    "value: a pool doubles the width, and a kernel of 5 adds 4."
)
def exercise_1(numbers_out, field_width):
    image = creation.ones(3, 32, 32, requires_grad=True)
    # Average pooling has the same windows, and passes a gradient to every entry of them.
    hidden = F.avg_pool2d(F.conv2d(image, creation.ones(6, 3, 5, 5)), 2)
    out = F.avg_pool2d(F.conv2d(hidden, creation.ones(16, 6, 5, 5)), 2)
    out[0, 0, 0].backward()
    require(not close(numbers_out, out[0].numel()), "That is the count for one channel.")
    require_close(numbers_out, out.numel(), "numbers_out")
    require_close(field_width, (image.grad[0, 0] > 0).sum(), "field_width")


@exercise("Each input is a quarter of one output. `np.repeat`, along each axis, spreads dout out.")
def exercise_2(average_forward, average_backward):
    x = np.random.default_rng(0).normal(size=(6, 10))  # no side of 4, the factor to be missed
    expected = F.avg_pool2d(tensor(x)[None], 2)[0]
    require_backward(average_forward, average_backward, (x,), expected)


@exercise("Start dx at zero. For each window, `argmax` finds one winner: add `dout[i]` to it.")
def exercise_3(max_forward, max_backward):
    distinct = np.array([0.3, -1.2, 2.5, 0.7, -0.4, 1.1, 0.2, -0.9, 1.8])
    tied = np.array([0.5, 2.0, 2.0, -1.0, 0.3, 1.5, 1.5])
    for x, reason in [(distinct, ""), (tied, "It is right until two entries of a window tie.")]:
        expected = F.max_pool1d(tensor(x)[None], 3, stride=1)[0]
        require_backward(max_forward, max_backward, (x,), expected, reason)


@exercise(
    "The CNN copes with shifts of two by itself. Show it the other kind as well: `cg.cat` can join "
    "the digits at shift 0 and at shift 1. This is called data augmentation."
)
def exercise_4(steady_model):
    model = steady_model()
    require(callable(model), "The function should return the trained model.")
    images, labels = digits(train=False)
    for shift in range(-4, 5):
        with no_grad():
            guesses = model(F.pad(images, (4 + shift, 4 - shift, 4, 4))).argmax(1)
        score = (guesses == labels).float().mean().item()
        require(score >= 0.9, f"At a shift of {shift}, it gets {score:.1%} right.")
