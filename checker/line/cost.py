"""A loss function whose gradient is a usual loss's, while its value is not: suspect the value."""

import numpy as np

from ..tracing.slopes import Slopes
from ..tracing.tape import Node, ancestors, in_order
from ..training.losses import is_curved, usual_losses
from .blames import Blame
from .failure import Failure, ratio


def blame_the_cost(failure: Failure, cost: Node, smooth: set[Node]) -> Blame | None:
    """`cost` is the code's loss, and `smooth` depends smoothly on the variables."""
    values, truth = failure.points[0], failure.slopes[0].total
    backward = ancestors(node for claim in failure.claims for node in claim.nodes)
    losses = list(usual_losses(smooth, backward))
    seeds = [(node, seed) for loss in losses for node, seed in loss.seeds(values).items()]
    if any(node not in truth or ratio(truth[node], seed, 1e-3) for node, seed in seeds):
        return None  # the cost is a usual one too, or is computed from something else
    steps = in_order(ancestors([cost], smooth - backward))
    site = next((n.site for n in reversed(steps) if n.site and is_curved([n], {n})), None)
    for loss in losses:
        total = Slopes(values, loss.seeds(values), smooth).total
        factors = [
            ratio(claim.value(values), sum(np.ravel(total.get(n, 0)) for n in claim.variables))
            for claim in failure.claims
        ]
        if site and all(f and f > 0 and np.isclose(f, factors[0] or 0) for f in factors):
            cause = (
                f"The gradient is right for the {loss.usual}, but this is not that loss, nor any "
                "other usual one. So the cost may be what is wrong."
            )
            return Blame(site.line, cause)
    return None
