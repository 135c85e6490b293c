"""Which entries of an array NumPy repeated, to make it fit a larger one."""

from functools import lru_cache

from .arrays import Shape


@lru_cache(maxsize=1024)
def broadcast_axes(shape: Shape, stretched: Shape) -> tuple[int, ...] | None:
    """The axes along which `shape` was repeated to fill `stretched`; None if it cannot have."""
    added = len(stretched) - len(shape)  # negative if a rule left out leading axes of size 1
    if any(size != 1 for size in shape[: max(-added, 0)]):
        return None
    sizes = (1,) * added + shape[max(-added, 0) :]
    axes = tuple(axis for axis, size in enumerate(sizes) if axis < added or size != stretched[axis])
    return axes if all(sizes[axis] == 1 for axis in axes) else None
