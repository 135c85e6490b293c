"""PyTorch's newer way to ask for a GPU of any make. There is none here."""

from .cuda import device_count, is_available

__all__ = ["device_count", "is_available"]
