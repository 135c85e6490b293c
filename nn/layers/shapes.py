"""Layers that change only the shape of their input."""

from collections.abc import Sequence

from ...autograd import Tensor
from .settings import Configured


class Flatten(Configured):
    """Join a run of dimensions into one. By default, each sample becomes one row."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__(start_dim=start_dim, end_dim=end_dim)

    def forward(self, input: Tensor) -> Tensor:
        return input.flatten(self.start_dim, self.end_dim)


class Unflatten(Configured):
    """Split one dimension into several, as a decoder does to get images from rows."""

    def __init__(self, dim: int, unflattened_size: Sequence[int]) -> None:
        super().__init__(dim=dim, unflattened_size=unflattened_size)

    def forward(self, input: Tensor) -> Tensor:
        return input.unflatten(self.dim, self.unflattened_size)
