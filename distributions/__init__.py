"""Probability distributions, to draw from and to score draws with."""

from ..import_paths import stands_for_pytorch
from .base import Distribution, Independent
from .choices import Bernoulli, Categorical
from .continuous import Normal, Uniform
from .counts import Binomial, Multinomial, Poisson
from .divergence import kl_divergence

__all__ = [
    "Bernoulli",
    "Binomial",
    "Categorical",
    "Distribution",
    "Independent",
    "Multinomial",
    "Normal",
    "Poisson",
    "Uniform",
    "kl_divergence",
]
stands_for_pytorch(__name__)
