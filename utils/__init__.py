"""`utils.data`, at the path from which PyTorch programs import it."""

from . import data

__all__ = ["data"]
