"""What all distributions share.

One object holds a batch of distributions, one for each entry or row of its parameters. A sample has
the shape `sample_shape + batch_shape + event_shape`, where an event is one draw from one of them.
"""

from collections.abc import Sequence
from typing import Any

from ..autograd import (
    DTypeError,
    InputError,
    Tensor,
    as_tensor,
    functions,
    get_default_dtype,
    no_grad,
)

Shape = Sequence[int]


class Distribution:
    """The base of all distributions. `validate_args=False` skips the checks of values."""

    has_rsample = False
    _shown: tuple[str, ...] = ()  # the parameters that printing shows

    def __init__(
        self, batch_shape: Shape = (), event_shape: Shape = (), validate_args: bool | None = None
    ) -> None:
        self.batch_shape, self.event_shape = tuple(batch_shape), tuple(event_shape)
        self._validate_args = validate_args is None or validate_args

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        """Random draws, through which no gradient flows."""
        with no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        """Random draws written as a function of the parameters, so that they have a gradient."""
        raise NotImplementedError(
            f"no gradient can flow through a draw from {type(self).__name__}. Use sample(), and "
            "take the gradient of its log_prob."
        )

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of the probability of each value, or of the density there."""
        raise NotImplementedError(f"{type(self).__name__} does not define log_prob.")

    def entropy(self) -> Tensor:
        """The average of `-log_prob` over all draws, in nats."""
        raise NotImplementedError(f"{type(self).__name__} does not define entropy.")

    @property
    def mean(self) -> Tensor:
        """The average draw."""
        raise NotImplementedError(f"{type(self).__name__} does not define mean.")

    @property
    def variance(self) -> Tensor:
        """The average squared distance of a draw from the mean."""
        raise NotImplementedError(f"{type(self).__name__} does not define variance.")

    @property
    def stddev(self) -> Tensor:
        """The square root of the variance."""
        return self.variance.sqrt()

    def _extended_shape(self, sample_shape: Shape = ()) -> tuple[int, ...]:
        if isinstance(sample_shape, int):
            raise DTypeError(f"give the number of samples as a shape: ({sample_shape},).")
        return (*sample_shape, *self.batch_shape, *self.event_shape)

    def _require(self, holds: Tensor, demand: str) -> None:
        if self._validate_args and not holds.array.all():
            raise InputError(f"{type(self).__name__} needs {demand}.")

    def __repr__(self) -> str:
        values = {name: getattr(self, name) for name in self._shown}
        parts = [f"{name}: {x.item() if x.numel() == 1 else x.shape}" for name, x in values.items()]
        return f"{type(self).__name__}({', '.join(parts)})"


class Independent(Distribution):
    """Counts the last dimensions of a batch as one event, whose log-probabilities add up."""

    def __init__(
        self,
        base_distribution: Distribution,
        reinterpreted_batch_ndims: int,
        validate_args: bool | None = None,
    ) -> None:
        batch, count = base_distribution.batch_shape, reinterpreted_batch_ndims
        if not 0 <= count <= len(batch):
            raise InputError(f"cannot take {count} dimensions from a batch of shape {batch}.")
        kept = len(batch) - count
        super().__init__(batch[:kept], batch[kept:] + base_distribution.event_shape, validate_args)
        self.base_dist, self.reinterpreted_batch_ndims = base_distribution, count
        self.has_rsample = base_distribution.has_rsample

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return self.base_dist.sample(sample_shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.base_dist.rsample(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return self._summed(self.base_dist.log_prob(value))

    def entropy(self) -> Tensor:
        return self._summed(self.base_dist.entropy())

    @property
    def mean(self) -> Tensor:
        return self.base_dist.mean

    @property
    def variance(self) -> Tensor:
        return self.base_dist.variance

    def _summed(self, each: Tensor) -> Tensor:
        count = self.reinterpreted_batch_ndims
        return each.sum(tuple(range(-count, 0))) if count else each


def as_parameters(*values: Any) -> Sequence[Tensor]:
    """Tensors and plain numbers, as floats of one shape and dtype."""
    floats = (x.dtype for x in values if isinstance(x, Tensor) and x.is_floating_point())
    dtype = max(floats, key=lambda dtype: dtype.itemsize, default=get_default_dtype())
    return functions.broadcast_tensors(*(as_tensor(x, dtype) for x in values))
