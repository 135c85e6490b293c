"""Distributions of counts: how often something happens."""

import math
from typing import Any

import numpy as np

from ..autograd import InputError, Tensor, functions, rng, tensor
from .base import Distribution, Shape, as_parameters
from .choices import Bernoulli, Categorical


class Binomial(Distribution):
    """How many of `total_count` draws from a `Bernoulli` are 1."""

    _shown = ("total_count", "probs")

    def __init__(
        self,
        total_count: Any = 1,
        probs: Any = None,
        logits: Any = None,
        validate_args: bool | None = None,
    ) -> None:
        coin = Bernoulli(probs, logits, validate_args)
        self.total_count, self.probs, self.logits = as_parameters(
            total_count, coin.probs, coin.logits
        )
        super().__init__(self.probs.shape, (), validate_args)
        self._require(_is_count(self.total_count), "a total_count that is a whole number from 0")

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        tosses, shape = self.total_count.long().array, self._extended_shape(sample_shape)
        return tensor(rng.source().binomial(tosses, self.probs.array, shape), self.probs.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        total, logits, ones = as_parameters(self.total_count, self.logits, value)
        self._require(_is_count(ones) & (ones <= total), "whole numbers from 0 to total_count")
        both = functions.stack([ones, total - ones], -1)
        return _log_chance(both, functions.stack([logits, 0 * logits], -1).log_softmax(-1))

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)


class Multinomial(Distribution):
    """How often each class comes up in `total_count` draws from a `Categorical`."""

    _shown = ("probs",)

    def __init__(
        self,
        total_count: int = 1,
        probs: Any = None,
        logits: Any = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int | np.integer) or total_count < 0:
            raise InputError(f"total_count must be a whole number, 0 or more, not {total_count!r}.")
        self.total_count, self._one_draw = total_count, Categorical(probs, logits, validate_args)
        self.probs, self.logits = self._one_draw.probs, self._one_draw.logits
        super().__init__(self.probs.shape[:-1], self.probs.shape[-1:], validate_args)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        shape, probs = self._extended_shape(sample_shape), self.probs.array.astype(float)
        probs /= probs.sum(-1, keepdims=True)  # NumPy wants a sum of 1 in double precision
        return tensor(
            rng.source().multinomial(self.total_count, probs, shape[:-1]), self.probs.dtype
        )

    def log_prob(self, value: Tensor) -> Tensor:
        fits = (value >= 0).all(-1) & (value.sum(-1) <= self.total_count)
        self._require(fits, f"counts of 0 or more, with a sum of at most {self.total_count}")
        return _log_chance(*as_parameters(value, self.logits))

    def entropy(self) -> Tensor:
        # It needs the average of log(k!) for each class's count k, which is binomial.
        n = self.total_count
        k = tensor(np.arange(n + 1), self.probs.dtype)
        chances = Binomial(n, self.probs.unsqueeze(-1)).log_prob(k).exp()
        average = (chances * _log_factorial(k)).sum((-2, -1))
        return n * self._one_draw.entropy() - math.lgamma(n + 1) + average

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)


class Poisson(Distribution):
    """How many independent events happen in a time in which `rate` of them are expected."""

    _shown = ("rate",)

    def __init__(self, rate: Any, validate_args: bool | None = None) -> None:
        [self.rate] = as_parameters(rate)
        super().__init__(self.rate.shape, (), validate_args)
        self._require(self.rate >= 0, "a rate of 0 or more")

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        draws = rng.source().poisson(self.rate.array, self._extended_shape(sample_shape))
        return tensor(draws, self.rate.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        rate, count = as_parameters(self.rate, value)
        self._require(_is_count(count), "whole numbers from 0 as values")
        return count * rate.masked_fill(count == 0, 1).log() - rate - _log_factorial(count)

    @property
    def mean(self) -> Tensor:
        return self.rate

    @property
    def variance(self) -> Tensor:
        return self.rate


def _is_count(value: Tensor) -> Tensor:
    return (value >= 0) & (value == value.floor())


def _log_factorial(counts: Tensor) -> Tensor:
    lgamma = np.vectorize(math.lgamma, otypes=[float])
    return tensor(lgamma(counts._export("The factorial of a count") + 1), counts.dtype)


def _log_chance(counts: Tensor, log_probs: Tensor) -> Tensor:
    """The chance of one order of draws with these counts, times the number of such orders."""
    one_order = (log_probs.masked_fill(counts == 0, 0) * counts).sum(-1)
    return one_order + _log_factorial(counts.sum(-1)) - _log_factorial(counts).sum(-1)
