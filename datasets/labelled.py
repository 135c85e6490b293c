"""The base of the data sets that are used as torchvision's are: item by item, with transforms."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ..autograd import Tensor
from ..utils.data import Dataset
from .download import cache_folder
from .examples import is_training

Folder: TypeAlias = str | os.PathLike[str] | None


class LabelledImages(Dataset):
    """Items are (transform(image), target_transform(label)), taken from `data` and `targets`."""

    def __init__(
        self,
        root: Folder = None,
        train: bool = True,
        transform: Callable[[Any], Any] | None = None,
        target_transform: Callable[[Any], Any] | None = None,
        download: bool | None = None,
    ) -> None:
        if not isinstance(root, str | os.PathLike | None):
            raise TypeError(f"root is a folder, not {root!r}. To choose a set, write train=...")
        self.root = cache_folder() if root is None else Path(root).expanduser()
        self.train = is_training(train)
        self.transform, self.target_transform = transform, target_transform
        self.data, self.targets = self._read(root is None if download is None else download)

    def _read(self, download: bool) -> tuple[Any, Any]:
        """All the images and all the labels, from the files in `root`."""
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        images = self.data.array if isinstance(self.data, Tensor) else self.data
        image, label = np.array(images[index]), int(self.targets[index])
        return (
            self.transform(image) if self.transform else image,
            self.target_transform(label) if self.target_transform else label,
        )
