"""The switches that course programs set, or ask about, before they choose a device."""

from ..import_paths import stands_for_pytorch
from . import cudnn, mps

__all__ = ["cudnn", "mps"]
stands_for_pytorch(__name__)
