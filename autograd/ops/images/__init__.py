"""The ops on images and channels: convolution, pooling, normalization and resampling."""

from . import channels, convolution, normalization, pooling, resampling, windows

__all__ = ["channels", "convolution", "normalization", "pooling", "resampling", "windows"]
