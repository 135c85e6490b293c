"""The Kullback-Leibler divergence, for the pairs that have a short formula."""

import math

from ..autograd import Tensor, functions
from .base import Distribution, Independent
from .choices import Bernoulli, Categorical
from .continuous import Normal


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The average of `p.log_prob(x) - q.log_prob(x)` over draws x from `p`."""
    match p, q:
        case Normal(), Normal():
            spread = (p.variance + (p.loc - q.loc) ** 2) / q.variance
            return (q.scale / p.scale).log() + (spread - 1) / 2
        case Categorical(), Categorical():
            log_q = q.logits.masked_fill(q.probs == 0, -math.inf)
            possible = p.probs > 0  # a class that never comes adds nothing
            return (p.probs * (p.logits.where(possible, 0) - log_q.where(possible, 0))).sum(-1)
        case Bernoulli(), Bernoulli():
            return kl_divergence(_as_two_classes(p), _as_two_classes(q))
        case Independent(), Independent() if (
            p.reinterpreted_batch_ndims == q.reinterpreted_batch_ndims
        ):
            return p._summed(kl_divergence(p.base_dist, q.base_dist))
    raise NotImplementedError(
        f"no formula for the divergence of {type(p).__name__} from {type(q).__name__}. Estimate it "
        "from draws: (p.log_prob(x) - q.log_prob(x)).mean()."
    )


def _as_two_classes(coin: Bernoulli) -> Categorical:
    if coin._shown == ("probs",):
        return Categorical(functions.stack([1 - coin.probs, coin.probs], -1))
    return Categorical(logits=functions.stack([-coin.logits, coin.logits], -1) / 2)
