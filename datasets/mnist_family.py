"""MNIST and Fashion-MNIST: 60,000 training and 10,000 test images of 28 x 28, in ten classes.

`mnist()` gives a whole set as two tensors. `MNIST(...)` is torchvision's spelling, item by item.
"""

from pathlib import Path
from typing import ClassVar

import numpy as np

from ..autograd import InputError, wrap
from . import idx
from .download import fetch
from .examples import Examples, as_examples
from .labelled import Folder, LabelledImages


def mnist(root: Folder = None, train: bool = True, download: bool | None = None) -> Examples:
    """Handwritten digits: images (N, 1, 28, 28) with values from 0 to 1, and labels (N,).

    The data is by Yann LeCun, Corinna Cortes and Christopher Burges, under CC BY-SA 3.0.

    Args:
        root: a folder of IDX files. Without one, they are downloaded once to the user's cache.
        train: the training set, or else the test set.
        download: whether to fetch missing files. By default, only if no `root` is named.
    """
    return MNIST(root, train, download=download).tensors()


def fashion_mnist(
    root: Folder = None, train: bool = True, download: bool | None = None
) -> Examples:
    """Pictures of clothes, in the form of `mnist`. `FashionMNIST.classes` names the labels.

    The data is by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando, under the MIT licence.
    """
    return FashionMNIST(root, train, download=download).tensors()


class MNIST(LabelledImages):
    """Items are (transform(image), target_transform(label)); an image is a uint8 array (28, 28).

    `data` and `targets` hold them all, and may be replaced. See `mnist` for the other arguments.
    """

    mirror: ClassVar[str] = "https://ossci-datasets.s3.amazonaws.com/mnist/"
    checksums: ClassVar[dict[str, str]] = {
        "train-images-idx3-ubyte": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
        "train-labels-idx1-ubyte": "d53e105ee54ea40749a09fcbcd1e9432",
        "t10k-images-idx3-ubyte": "9fb629c4189551a2d022fa330f9573f3",
        "t10k-labels-idx1-ubyte": "ec29112dd5afa0611ce80d1b7f02629c",
    }
    classes: ClassVar[list[str]] = [
        *("0 - zero", "1 - one", "2 - two", "3 - three", "4 - four"),
        *("5 - five", "6 - six", "7 - seven", "8 - eight", "9 - nine"),
    ]

    def _read(self, download: bool) -> Examples:
        part = "train" if self.train else "t10k"
        images = idx.read(self._locate(f"{part}-images-idx3-ubyte", download), ndim=3)
        labels = idx.read(self._locate(f"{part}-labels-idx1-ubyte", download), ndim=1)
        if len(images) != len(labels):
            raise InputError(
                f"{self.root} has {len(images)} {part} images but {len(labels)} labels. Take both "
                "files from the same source."
            )
        return wrap(images), wrap(labels.astype(np.int64))

    # torchvision's older names, which tutorials still use
    train_data = test_data = property(lambda self: self.data)
    train_labels = test_labels = property(lambda self: self.targets)

    def _locate(self, name: str, download: bool) -> Path:
        # The two sets' files have the same names, so each is downloaded to a folder of its own.
        # Loose files in `root` could be either set's: they count only if nothing is to be fetched.
        own = self.root / type(self).__name__ / "raw"
        for folder in [own] if download else [own, self.root, self.root / "raw"]:
            if found := idx.find(folder, name):
                return found
        if download:
            return fetch(f"{self.mirror}{name}.gz", self.checksums[name], own / f"{name}.gz")
        raise FileNotFoundError(
            f"found no {name} or {name}.gz in {self.root} or in {own}. Name the folder that holds "
            "the IDX files, or pass download=True."
        )

    def tensors(self) -> Examples:
        """All images, untransformed, as (N, 1, 28, 28) from 0 to 1, and their labels."""
        return as_examples(self.data.array[:, None], np.asarray(self.targets), largest=255)


class FashionMNIST(MNIST):
    """Pictures of clothes, in the form of `MNIST`."""

    mirror = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"
    checksums: ClassVar[dict[str, str]] = {
        "train-images-idx3-ubyte": "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        "train-labels-idx1-ubyte": "25c81989df183df01b3e8a0aad5dffbe",
        "t10k-images-idx3-ubyte": "bef4ecab320f06d8554ea6380940ec79",
        "t10k-labels-idx1-ubyte": "bb300cfdad3c16e7a12a480ee83cd310",
    }
    classes: ClassVar[list[str]] = [
        *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
        *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
    ]
