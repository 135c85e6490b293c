"""Probability distributions, to draw from and to score draws with."""

from ..import_paths import stands_for_pytorch
from .base import Distribution, Independent
from .continuous import Normal, Uniform
from .discrete import Bernoulli, Categorical, Multinomial
from .divergence import kl_divergence

__all__ = [
    "Bernoulli",
    "Categorical",
    "Distribution",
    "Independent",
    "Multinomial",
    "Normal",
    "Uniform",
    "kl_divergence",
]
stands_for_pytorch(__name__)
