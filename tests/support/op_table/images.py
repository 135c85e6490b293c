"""Rows for convolution, pooling, resizing and normalization."""

import numpy as np

from .row import Row, positive


def call(name, *args, **kwargs):
    """`nn.functional.name(*tensors, *args, **kwargs)`, in either engine."""
    return lambda T, *tensors: getattr(T.nn.functional, name)(*tensors, *args, **kwargs)


def filter_gradient(T, x, w, upstream):
    y = T.nn.functional.conv2d(x, w, stride=(2, 1), padding=1, groups=2)
    return T.autograd.grad(y, w, upstream, create_graph=True)[0]


def pool_gradient(T, x, upstream):
    y = T.nn.functional.max_pool2d(x, 3, stride=2, padding=1)
    return T.autograd.grad(y, x, upstream, create_graph=True)[0]


def convolve_in_torch(T, u, w):
    return T.nn.functional.conv1d(u[None, None], w.flip(0)[None, None], padding=len(w) - 1)[0, 0]


def batch_norm_in_training(T, x, *affine):
    return T.nn.functional.batch_norm(x, None, None, *affine, training=True)


def batch_norm_then_eval(T, x):
    mean, variance = T.zeros(2, dtype=x.dtype), T.ones(2, dtype=x.dtype)
    T.nn.functional.batch_norm(T.arange(6).reshape(3, 2).to(x.dtype), mean, variance, training=True)
    return T.nn.functional.batch_norm(x, mean, variance)


def batch_norm_in_eval(T, x, weight, bias):
    mean, variance = (T.tensor(np.array(v)).to(x.dtype) for v in ([0.5, -1.0], [2.0, 0.25]))
    return T.nn.functional.batch_norm(x, mean, variance, weight, bias)


def layer_norm(shape):
    return lambda T, x, *affine: T.nn.functional.layer_norm(x, shape, *affine)


def group_norm(T, x, weight, bias):
    return T.nn.functional.group_norm(x, 2, weight, bias)


ROWS = [
    Row("conv2d", call("conv2d", padding=1), (2, 2, 3, 3), (2, 2, 3, 3), (2,)),
    Row(
        "conv2d strided", call("conv2d", stride=(2, 3), padding=(1, 0)), (1, 2, 4, 6), (2, 2, 3, 2)
    ),
    Row("conv2d dilated groups", call("conv2d", dilation=2, groups=2), (1, 2, 4, 4), (4, 1, 2, 2)),
    Row("conv2d 1x1 of one sample", call("conv2d"), (3, 2, 2), (2, 3, 1, 1)),
    Row("conv1d", call("conv1d", stride=2, padding=1), (2, 2, 5), (3, 2, 3), (3,)),
    Row("conv2d filter gradient", filter_gradient, (2, 2, 3, 2), (2, 1, 2, 2), (2, 2, 2, 3)),
    Row(
        "conv_transpose2d",
        call("conv_transpose2d", stride=2, padding=1, output_padding=1),
        *((1, 2, 2, 3), (2, 2, 3, 3), (2,)),
    ),
    Row("conv_transpose1d", call("conv_transpose1d", stride=2, groups=2), (2, 2, 3), (2, 2, 2)),
    Row("convolve", lambda T, u, w: T.convolve(u, w), (5,), (3,), oracle=convolve_in_torch),
    Row("unfold", call("unfold", 2, padding=1, stride=2), (1, 2, 3, 3)),
    Row("fold", call("fold", (3, 3), 2), (1, 8, 4)),
    Row("max_pool2d", call("max_pool2d", 2), (2, 2, 4, 4)),
    Row("max_pool2d overlapping", call("max_pool2d", 3, 2, 1, ceil_mode=True), (1, 2, 4, 5)),
    Row("max_pool2d gradient", pool_gradient, (1, 2, 3, 4), (1, 2, 2, 2)),
    Row("max_pool1d", call("max_pool1d", 2, 1, dilation=2), (2, 2, 5)),
    Row("avg_pool2d", call("avg_pool2d", 2), (2, 1, 4, 5)),
    Row("avg_pool2d overlapping", call("avg_pool2d", 3, 2, 1, True, False), (1, 2, 4, 5)),
    Row("adaptive_avg_pool2d", call("adaptive_avg_pool2d", (2, 3)), (1, 2, 3, 5)),
    Row("adaptive_max_pool2d", call("adaptive_max_pool2d", (2, 3)), (1, 2, 3, 5)),
    Row("interpolate nearest", call("interpolate", scale_factor=2), (1, 2, 2, 3)),
    Row("interpolate bilinear", call("interpolate", (4, 2), mode="bilinear"), (1, 2, 2, 3)),
    Row("batch_norm", batch_norm_in_training, (3, 2, 2, 2), positive(2), (2,)),
    Row("batch_norm of vectors", batch_norm_in_training, (5, 3)),
    Row("batch_norm in eval", batch_norm_in_eval, (3, 2, 2), (2,), (2,)),
    Row("batch_norm after training", batch_norm_then_eval, (3, 2)),
    Row("layer_norm", layer_norm((4,)), (2, 3, 4), (4,), (4,)),
    Row("layer_norm of two dims", layer_norm((2, 3)), (2, 2, 3)),
    Row("group_norm", group_norm, (2, 4, 2, 2), (4,), (4,)),
]
