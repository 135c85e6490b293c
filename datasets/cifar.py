"""CIFAR-10, read from its binary archive. The archive that torchvision uses holds pickles."""

import tarfile
import zlib
from pathlib import Path
from typing import ClassVar

import numpy as np

from ..autograd import InputError
from .download import fetch
from .labelled import LabelledImages

_ARCHIVE = "cifar-10-binary.tar.gz"
_RECORD = 1 + 3 * 32 * 32  # a label, then the red, green and blue pixels, a byte each
_LARGEST = 10_000 * _RECORD  # each of the archive's files


class CIFAR10(LabelledImages):
    """50,000 training and 10,000 test photographs, each a uint8 array (32, 32, 3), in ten classes.

    The data is by Alex Krizhevsky, Vinod Nair and Geoffrey Hinton. The arguments are `MNIST`'s.
    """

    mirror: ClassVar[str] = "https://www.cs.toronto.edu/~kriz/"
    checksum: ClassVar[str] = "c32a1d4ab5d03f1284b67883e8d87530"
    classes: ClassVar[list[str]] = [
        *("airplane", "automobile", "bird", "cat", "deer"),
        *("dog", "frog", "horse", "ship", "truck"),
    ]

    def _read(self, download: bool) -> tuple[np.ndarray, list[int]]:
        path = self.root / _ARCHIVE
        if not path.is_file():
            if not download:
                raise FileNotFoundError(
                    f"found no {_ARCHIVE} in {self.root}. Put it there, or pass download=True. "
                    "cifar-10-python.tar.gz is not read, since a pickle can run any code."
                )
            fetch(self.mirror + _ARCHIVE, self.checksum, path)
        parts = [f"data_batch_{n}" for n in range(1, 6)] if self.train else ["test_batch"]
        records = _records(path, [f"cifar-10-batches-bin/{part}.bin" for part in parts])
        images = records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        return images, records[:, 0].tolist()


def _records(path: Path, names: list[str]) -> np.ndarray:
    """A row of bytes for each image in these files of the archive. Nothing is unpacked to disk."""
    found = {}
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                if (
                    member.name in names
                    and member.size <= _LARGEST
                    and (file := archive.extractfile(member))
                ):
                    found[member.name] = np.frombuffer(file.read(), np.uint8).reshape(-1, _RECORD)
        return np.concatenate([found[name] for name in names])
    except (tarfile.TarError, zlib.error, EOFError, KeyError, ValueError):
        raise InputError(
            f"{path} is cut off, or is not CIFAR-10. Delete it, and pass download=True."
        ) from None
