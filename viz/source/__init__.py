"""A function's forward and backward pass, written out as plain NumPy."""

from .export import Source, to_numpy

__all__ = ["Source", "to_numpy"]
