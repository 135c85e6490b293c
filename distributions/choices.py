"""Distributions of choices. Each takes probabilities or logits, and works out the other."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ..autograd import (
    InputError,
    ShapeError,
    Tensor,
    enable_grad,
    functions,
    multinomial,
    ops,
    rand,
)
from .base import Distribution, Shape, as_parameters


def _given(probs: Any, logits: Any) -> tuple[tuple[str], Tensor]:
    if (probs is None) == (logits is None):
        raise InputError("give either probs or logits, and not both.")
    [given] = as_parameters(probs if logits is None else logits)
    return ("probs" if logits is None else "logits",), given


def _off_the_ends(probs: Tensor) -> Tensor:
    """Probabilities kept just inside 0 and 1, so that their logarithms are finite."""
    eps = float(np.finfo(probs.dtype).eps)
    return probs.clamp(eps, 1 - eps)


class Bernoulli(Distribution):
    """1 with the probability `probs`, which is `sigmoid(logits)`, and otherwise 0."""

    def __init__(
        self, probs: Any = None, logits: Any = None, validate_args: bool | None = None
    ) -> None:
        self._shown, given = _given(probs, logits)
        super().__init__(given.shape, (), validate_args)
        if logits is None:
            self._require((given >= 0) & (given <= 1), "probs from 0 to 1. Or pass logits=")
            self.probs = given
        else:
            self._require(~given.isnan(), "logits without NaN")
            self.logits = given

    # These are kept, so they must have their history even if `no_grad` is on at the first use.

    @cached_property
    @enable_grad()
    def probs(self) -> Tensor:
        """The probability of a 1."""
        return self.logits.sigmoid()

    @cached_property
    @enable_grad()
    def logits(self) -> Tensor:
        """The logarithm of the odds of a 1."""
        probs = _off_the_ends(self.probs)
        return probs.log() - (-probs).log1p()

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        noise = rand(self._extended_shape(sample_shape), dtype=self.probs.dtype)
        return (noise < self.probs).to(noise.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        logits, value = as_parameters(self.logits, value)
        self._require((value == 0) | (value == 1), "values of 0 or 1, or validate_args=False")
        return -ops.losses.binary_cross_entropy_with_logits(logits, value, reduction="none")

    def entropy(self) -> Tensor:
        return ops.losses.binary_cross_entropy_with_logits(
            self.logits, self.probs, reduction="none"
        )

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)


class Categorical(Distribution):
    """One class of several, by the weights in the last dimension of `probs` or `softmax(logits)`.

    >>> policy = cg.distributions.Categorical(cg.tensor([0.25, 0.75]))
    >>> policy.log_prob(cg.tensor(1)).exp()
    tensor(0.7500)
    """

    def __init__(
        self, probs: Any = None, logits: Any = None, validate_args: bool | None = None
    ) -> None:
        self._shown, given = _given(probs, logits)
        if not given.ndim:
            raise ShapeError("give a vector with an entry for each class, not one number.")
        super().__init__(given.shape[:-1], (), validate_args)
        self._classes = given.shape[-1]
        if logits is None:
            self.probs = given / given.sum(-1, keepdim=True)
            demand = "probs that are finite, not negative and not all 0. For scores, pass logits="
            self._require((given >= 0) & (self.probs >= 0), demand)
        else:
            self.logits = given.log_softmax(-1)
            self._require(~self.logits.isnan(), "logits without NaN, and a finite one in each row")

    @cached_property
    @enable_grad()
    def probs(self) -> Tensor:
        """Each class's probability."""
        return self.logits.softmax(-1)

    @cached_property
    @enable_grad()
    def logits(self) -> Tensor:
        """The logarithm of each class's probability."""
        return _off_the_ends(self.probs).log()

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        shape, rows = self._extended_shape(sample_shape), self.probs.reshape(-1, self._classes)
        return multinomial(rows, math.prod(sample_shape), replacement=True).T.reshape(shape)

    def log_prob(self, value: Tensor) -> Tensor:
        is_class = (value >= 0) & (value < self._classes) & (value == value.long())
        self._require(is_class, f"whole numbers from 0 to {self._classes - 1} as values")
        value, logits = functions.broadcast_tensors(value.long().unsqueeze(-1), self.logits)
        return logits.gather(-1, value[..., :1]).squeeze(-1)

    def entropy(self) -> Tensor:
        finite = self.logits.clamp_min(float(np.finfo(self.logits.dtype).min))  # 0 * -inf is NaN
        return -(self.probs * finite).sum(-1)

    @property
    def mode(self) -> Tensor:
        """The likeliest class."""
        return self.probs.argmax(-1)
