"""PyTorch's `utils.data`, and the image grids of torchvision's `utils`."""

from ..import_paths import stands_for_pytorch
from . import data
from .grids import make_grid, save_image

__all__ = ["data", "make_grid", "save_image"]

stands_for_pytorch(__name__)
