"""Which loss the step is held to."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..line.matching import Gradients
from ..tracing.slopes import CannotFollow
from ..tracing.tape import ancestors, in_order
from .experiment import Experiment
from .fit import Fit
from .losses import Loss, is_curved, meets_a_slope, usual_factor

MAX_OWN = 6


class Choice(NamedTuple):
    """The fit that decides, and perhaps a usual loss that fits where the program's cost does
    not.
    """

    fit: Fit
    instead: Fit | None = None
    suspect_the_cost: bool = False


def choose(experiment: Experiment, given: Loss | None) -> Choice:
    """The program's own loss if it fits or can be trusted, and otherwise the best usual one."""
    own: list[Fit] = []
    for loss in [given] if given else experiment.own[:MAX_OWN]:
        own.append(Fit(experiment, loss))
        if own[-1].wrong and not given and _usual_factor(own[-1]) < 0:
            own[-1] = Fit(experiment, replace(loss, sign=-1))
        if not own[-1].wrong and not own[-1].is_idle:
            return Choice(own[-1])
    costs = [fit for fit in own if not fit.is_idle and (given or _is_the_cost(experiment, fit))]
    if trusted := [fit for fit in costs if fit.factors and not fit.is_uphill]:
        return Choice(max(trusted, key=lambda fit: len(fit.right)))
    usual: list[Fit] = []
    for loss in experiment.usual:
        usual.append(fit := Fit(experiment, loss))
        if fit.wrong or fit.is_idle:
            continue
        if not costs or (not given and any(cost.is_like(fit) for cost in costs)):
            return Choice(fit)
        cost = max(costs, key=_score)
        return Choice(cost, fit, not cost.factors and not _usual_factor(cost))
    if not costs and not usual:
        raise CannotFollow(
            "The program computes no loss in its first step, and its backward pass does not start "
            "as that of a usual one does. Compute the loss before the weights are updated."
        )
    if uphill := [fit for fit in costs if fit.is_uphill]:
        return Choice(uphill[0])
    others = [fit for fit in (*own, *usual) if fit.factors or (fit.loss.usual and not costs)]
    return Choice(max([*costs, *others], key=_score))


def _score(fit: Fit) -> tuple[bool, int, int, bool]:
    """How far the backward pass is right for this loss."""
    experiment, gradients = fit.experiment, Gradients(fit.slopes)
    nodes = [node for node in in_order(experiment.backward & experiment.smooth) if node.site]
    good = (n for n in nodes[-3000:][::-1] if gradients.matches([p[n] for p in experiment.points]))
    # Who multiplies the error by the output's slope means the squared error.
    is_meant = fit.loss.usual == "squared error" and meets_a_slope(
        fit.loss, experiment.tape, experiment.live
    )
    reach = next((node.index for node in good), 0)
    return is_meant and bool(fit.factors), len(fit.factors), reach, not fit.loss.usual


def _is_the_cost(experiment: Experiment, fit: Fit) -> bool:
    """Whether a number that the program computes is a loss, and of the examples in this step."""
    aside = experiment.smooth - experiment.backward
    if not is_curved(fit.loss.nodes, aside):
        return False
    outputs = [node for loss in experiment.usual for node in loss.nodes]
    behind = ancestors(fit.loss.nodes, experiment.smooth)
    shared = behind & experiment.backward - set(experiment.roots)
    if any(node.site for node in shared) or not outputs:
        return True
    # It has a forward pass of its own, which may also cover other examples.
    out = outputs[0]
    sites = {n.site for n in behind if n.size == out.size and np.array_equal(n.value, out.value)}
    seen = {np.asarray(n.value).tobytes() for n in experiment.backward if n.size == out.size}
    twins = [n for n in behind if n.site in sites and n.size == out.size]
    return bool(twins) and all(np.asarray(n.value).tobytes() in seen for n in twins)


def _usual_factor(cost: Fit) -> float:
    """What multiple of a usual loss the program's cost is, or 0 if it is none."""
    return usual_factor(cost.experiment.usual, cost.slopes, cost.experiment.points)
