"""Distributions of real numbers. A draw is noise, scaled and shifted, so it has a gradient."""

import math
from typing import Any

from ..autograd import Tensor, rand, randn
from .base import Distribution, Shape, as_parameters

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class Normal(Distribution):
    """The bell curve, with the mean `loc` and the standard deviation `scale`.

    >>> cg.distributions.Normal(0.0, 1.0).log_prob(cg.tensor(0.0))
    tensor(-0.9189)
    """

    has_rsample, _shown = True, ("loc", "scale")

    def __init__(self, loc: Any, scale: Any, validate_args: bool | None = None) -> None:
        self.loc, self.scale = as_parameters(loc, scale)
        super().__init__(self.loc.shape, (), validate_args)
        self._require(~self.loc.isnan(), "a loc without NaN. viz.find_nan shows where it came from")
        self._require(self.scale > 0, "a scale above 0. Pass a network's output through exp first")

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.loc + self.scale * randn(
            self._extended_shape(sample_shape), dtype=self.loc.dtype
        )

    def log_prob(self, value: Tensor) -> Tensor:
        return (
            -((value - self.loc) ** 2) / (2 * self.variance) - self.scale.log() - _LOG_ROOT_TWO_PI
        )

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of a draw below each value."""
        return (1 + ((value - self.loc) / (self.scale * math.sqrt(2))).erf()) / 2

    def entropy(self) -> Tensor:
        return 0.5 + _LOG_ROOT_TWO_PI + self.scale.log()

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self.scale**2


class Uniform(Distribution):
    """Every number from `low` up to, but without, `high` is as likely as any other."""

    has_rsample, _shown = True, ("low", "high")

    def __init__(self, low: Any, high: Any, validate_args: bool | None = None) -> None:
        self.low, self.high = as_parameters(low, high)
        super().__init__(self.low.shape, (), validate_args)
        self._require(self.low < self.high, "low < high")

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = rand(self._extended_shape(sample_shape), dtype=self.low.dtype)
        return self.low + (self.high - self.low) * noise

    def log_prob(self, value: Tensor) -> Tensor:
        self._require((self.low <= value) & (value <= self.high), "values from low to high")
        inside = (self.low <= value) & (value < self.high)
        return self.low.new_zeros(inside.shape).masked_fill(~inside, -math.inf) - self.entropy()

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of a draw below each value."""
        return ((value - self.low) / (self.high - self.low)).clamp(0, 1)

    def entropy(self) -> Tensor:
        return (self.high - self.low).log()

    @property
    def mean(self) -> Tensor:
        return (self.low + self.high) / 2

    @property
    def variance(self) -> Tensor:
        return (self.high - self.low) ** 2 / 12
