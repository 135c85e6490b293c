"""Points in the plane that no straight line can separate."""

import numpy as np

from ..autograd import InputError, rng
from .examples import Examples, as_examples


def xor() -> Examples:
    """The four corners of the unit square, labelled 1 where the two coordinates differ.

    >>> x, y = cg.datasets.xor()
    >>> x.shape, y
    ((4, 2), tensor([0, 1, 1, 0]))
    """
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    return as_examples(corners, corners[:, 0] ^ corners[:, 1])


def moons(n: int = 200, noise: float = 0.1, *, seed: int | None = None) -> Examples:
    """Two half circles that hook into each other: `n` points (n, 2) and their labels, 0 or 1.

    `noise` is the standard deviation of each coordinate's error. Without a `seed`, the points
    follow `manual_seed`.
    """
    labels, progress = _arms(n, 2)
    arch = np.stack([np.cos(np.pi * progress), np.sin(np.pi * progress)], axis=1)
    points = np.where(labels[:, None] == 0, arch, [1, 0.5] - arch)
    return _scattered(points, labels, noise, seed)


def spirals(
    n: int = 300,
    noise: float = 0.03,
    *,
    classes: int = 3,
    turns: float = 1,
    seed: int | None = None,
) -> Examples:
    """Arms that wind outwards in the unit circle: `n` points (n, 2), and the arm of each.

    `noise` and `seed` are as in `moons`.
    """
    labels, progress = _arms(n, classes)
    radius = 0.1 + 0.9 * progress  # at the very centre the arms would meet
    angle = 2 * np.pi * (turns * progress + labels / classes)
    points = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
    return _scattered(points, labels, noise, seed)


def _arms(n: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Deal out n points: each one's class, and how far along its arm it lies, from 0 to 1."""
    if not (isinstance(n, int | np.integer) and 1 <= classes <= n):
        raise InputError(f"cannot share {n} points among {classes} classes: each needs a point.")
    place, labels = np.divmod(np.arange(n), classes)
    return labels, place / max(place[-1], 1)


def _scattered(points: np.ndarray, labels: np.ndarray, noise: float, seed: int | None) -> Examples:
    """Add noise, and shuffle, so that any slice is a fair sample."""
    if not noise >= 0:
        raise InputError(f"noise is a standard deviation, so it must be 0 or more, not {noise}.")
    random = rng.source() if seed is None else np.random.default_rng(seed)
    order = random.permutation(len(points))
    return as_examples(random.normal(points[order], noise), labels[order])
