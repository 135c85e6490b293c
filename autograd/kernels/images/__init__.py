"""The kernels of the ops on images. Importing each module attaches its kernels to their ops."""

from . import channels, convolution, normalization, pooling, resampling

__all__ = ["channels", "convolution", "normalization", "pooling", "resampling"]
