"""Convolution."""

import numpy as np

from ...autograd import creation, tensor
from ...nn.functional.convolution import conv2d
from ..exercise import close, exercise, numbers, require, require_backward, require_close


@exercise("The formula for the size rounds down. Each kernel reaches through all three channels.")
def exercise_1(output_shape, parameters):
    kernels = creation.zeros(64, 3, 7, 7)
    out = conv2d(creation.zeros(3, 224, 224), kernels, stride=2, padding=3)
    require_close(output_shape, out.shape, "output_shape")
    require(not close(parameters, kernels[:, 0].numel()), "That is the count for a grey image.")
    require_close(parameters, kernels.numel(), "parameters")


@exercise("Start from zeros, with a row for each window. Row i holds w from column i onwards.")
def exercise_2(toeplitz):
    for w, n in [(np.array([1.0, 2.0, 3.0]), 5), (np.array([0.5, -1.5]), 7)]:
        # Column j of a matrix is what it does to the jth unit vector.
        expected = np.transpose([np.correlate(unit, w) for unit in np.eye(n)])
        got = toeplitz(w, n)
        require(not close(got, expected[::-1, ::-1]), "The kernel is flipped.")
        require_close(got, expected, f"toeplitz({w.tolist()}, {n})")


@exercise(
    "Start dx and dw at zero, and loop as the forward does. Each window adds `dout[i, j] * w` to "
    "its part of dx, and `dout[i, j]` times its part of x to dw."
)
def exercise_3(conv_forward, conv_backward):
    rng = np.random.default_rng(0)
    for shape, size in [((5, 7), 3), ((4, 3), 2)]:
        x, w = rng.normal(size=shape), rng.normal(size=(size, size))
        expected = conv2d(tensor(x)[None], tensor(w)[None, None])[0]
        require_backward(conv_forward, conv_backward, (x, w), expected)


@exercise("Stand on one pixel of the output. Which of its neighbours must it copy?")
def exercise_4(move_right):
    kernel = numbers(move_right, "move_right")
    require(kernel.shape == (3, 3), "The kernel should have three rows of three numbers.")
    picture = np.pad(np.arange(1.0, 10.0).reshape(3, 3), 1)
    moved = conv2d(tensor(picture)[None], tensor(kernel)[None, None], padding=1)[0]
    require(not close(moved, np.roll(picture, -1, axis=1)), "That moves it to the left.")
    require(close(moved, np.roll(picture, 1, axis=1)), "That does not move it one pixel right.")
