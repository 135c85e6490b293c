"""Real data that comes with the package. `bundled/CREDITS.md` says whose it is."""

from pathlib import Path

import numpy as np

from ..autograd import Tensor
from .examples import Examples, as_examples, as_floats, is_training

BUNDLED = Path(__file__).with_name("bundled")


def digits(train: bool | None = None) -> Examples:
    """1,797 handwritten digits: images (N, 1, 8, 8) with values from 0 to 1, and labels (N,).

    `train=False` gives every fifth image of each digit, and `train=True` the others.
    The data is by E. Alpaydin and C. Kaynak, under CC BY 4.0.

    >>> images, labels = cg.datasets.digits(train=True)
    >>> images.shape, images.flatten(1).shape
    ((1442, 1, 8, 8), (1442, 64))
    """
    rows = np.loadtxt(BUNDLED / "digits.csv.gz", delimiter=",", dtype=np.uint8)
    if train is not None:
        held_out = np.zeros(len(rows), bool)
        for digit in range(10):
            held_out[np.flatnonzero(rows[:, -1] == digit)[4::5]] = True
        rows = rows[~held_out if is_training(train) else held_out]
    return as_examples(rows[:, :-1].reshape(-1, 1, 8, 8), rows[:, -1], largest=16)


def photograph(gray: bool = False) -> Tensor:
    """A pagoda above a lake: (3, 224, 224) in RGB, or (1, 224, 224), with values from 0 to 1.

    The photograph is by danielbuechele, under CC BY 2.0.
    """
    with np.load(BUNDLED / "photograph.npz") as file:
        pixels = file["pixels"]
    if gray:
        pixels = pixels @ [[0.299], [0.587], [0.114]]  # how bright each colour looks
    return as_floats(pixels.transpose(2, 0, 1), largest=255)
