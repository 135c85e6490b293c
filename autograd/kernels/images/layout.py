"""The order in which the kernels keep images in memory: (H, C, W, N), behind PyTorch's shape.

With the batch last, a step sideways moves a whole run of N numbers. With the rows first, each row
of the images is a matrix of channels by W * N places, ready to be multiplied. Elementwise ops keep
the order of their inputs, so a network's images are reordered once, by its first layer.
"""

import numpy as np

from ...support.arrays import Array


def to_rows(images: Array) -> Array:
    """Images (N, C, H, W) as a contiguous array (H, C, W, N). It copies only if it must."""
    return np.ascontiguousarray(images.transpose(2, 1, 3, 0))


def from_rows(rows: Array) -> Array:
    """A view of an array (H, C, W, N) in the shape (N, C, H, W)."""
    return rows.transpose(3, 1, 0, 2)


def as_matrices(rows: Array) -> Array:
    """An array (H, C, W, N) as (H, C, W * N)."""
    height, channels, width, batch = rows.shape
    return rows.reshape(height, channels, width * batch)


def as_runs(rows: Array) -> Array:
    """An array (..., N) as (..., 1), with each run of N numbers as one item.

    NumPy copies many short runs slowly, since it starts a loop for each.
    """
    return rows.view(f"V{rows.shape[-1] * rows.itemsize}")
