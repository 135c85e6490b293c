"""The verdict on a training step that has been watched.

`updates.py` finds the weights, `optimizers.py` reads their gradients out of the updates, and
`choice.py` settles on the loss. That makes the step a `Subject` like any other.
"""

import dataclasses
import functools
import itertools
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ..adapters.reference import compare_gradients
from ..line.failure import Claim, Failure
from ..line.search import Blame, find_line
from ..names import listing
from ..numerics.finite_differences import Point
from ..numerics.verdict import Trial, Verdict
from ..report import Finding, Report
from ..subject import Array, Backward, Subject, Variable
from ..tracing.recorder import MAX_NODES
from ..tracing.slopes import CannotFollow
from ..tracing.source import Edit
from ..tracing.tape import ancestors, in_order
from .choice import Choice, choose
from .experiment import HEAVY, Experiment, Weight
from .fit import Fit
from .losses import is_curved, meets_a_slope
from .omissions import never_stepped
from .watching import Watched

MIN_RUNS = 3  # of the program with an edit; more while their cost stays within the budget
RUNS_BUDGET = 8_000_000

# Runs the program, with other text for some files, for at most so many operations.
Watch = Callable[[dict[str, str], int], Watched]


def check_step(watch: Watch, if_untrained: Report | None = None) -> Report:
    """Watch a program's first step, and judge it."""
    start, watched = time.monotonic(), watch({}, MAX_NODES)
    if not watched.step:
        return watched.failure if if_untrained is None or watched.error else if_untrained
    try:
        experiment = Experiment(watched.watcher, watched.step, watched.names)
        choice = choose(experiment, watched.loss)
        if choice.fit.wrong and experiment.has_changed_course():
            # A replay keeps to the recorded branches, which may be all that is wrong with it.
            held = Experiment(watched.watcher, watched.step, watched.names, hold_all=True)
            if not (careful := choose(held, watched.loss)).fit.wrong:
                experiment, choice = held, careful
        report = _judge(choice)
        if report.ok:
            return _with_omissions(report, choice.fit, watched)
        watched.require_whole(experiment.live)
    except CannotFollow as reason:
        return Report(undecided=str(reason))
    except MemoryError:
        return Report(undecided="The check ran out of memory. Try less data, or a smaller network.")

    runs = itertools.count(1)

    def passes(edit: Edit) -> bool:
        # Better a line without a mend, than a long wait.
        is_dear = next(runs) > max(MIN_RUNS, RUNS_BUDGET // experiment.cost)
        if is_dear or time.monotonic() > start + watched.seconds:
            return False
        again = watch({edit.source.file: edit.whole_text}, 4 * len(experiment.tape.nodes))
        try:
            fit = again.step and choose(Experiment(again.watcher, again.step, {}), again.loss).fit
        except Exception:  # an edit may make nonsense of the program
            return False
        # To drop the output's slope, and so fit the binary cross-entropy, is no mend.
        usual = choice.fit.loss.usual
        is_same_loss = fit and fit.loss.usual in (None, usual, usual and "cross-entropy")
        return bool(
            fit and is_same_loss and not fit.wrong and len(fit.right) >= len(experiment.weights)
        )

    return _with_line(report, choice, passes)


def _judge(choice: Choice) -> Report:
    fit, experiment = choice.fit, choice.fit.experiment
    if fit.is_idle:
        raise CannotFollow(
            "Every gradient is zero in the first step, so there is nothing to compare."
        )
    if experiment.cost < HEAVY / 4:
        _confirm(fit)
    point, weights = experiment.points[0], experiment.weights
    report = Report(right=tuple(Variable(w.name, np.zeros(0)).gradient for w in fit.right))
    if fit.wrong:
        inputs = {w.name: w.gather(point) for w in weights}

        def true_gradients(given: dict[str, Any], upstream: Any) -> dict[str, Array]:
            if not all(np.array_equal(given[name], x) for name, x in inputs.items()):
                raise CannotFollow("The search for the line makes such experiments needless.")
            return {w.name: fit.truth[w][0] for w in weights}

        got = {w.name: fit.gradient(w, point) for w in fit.wrong}
        table = compare_gradients(inputs, [(np.ones(()),)], [got], true_gradients)
        rows = {finding.name: finding.rows for finding in table.findings}
        findings = [_finding(fit, w, rows.get(w.name, ())) for w in reversed(fit.wrong)]
        report = dataclasses.replace(report, findings=tuple(findings))
    return dataclasses.replace(report, notes=tuple(notes(choice)))


def _with_omissions(report: Report, fit: Fit, watched: Watched) -> Report:
    """Right gradients in the first step are not yet a pass."""
    experiment, forward = fit.experiment, ancestors(fit.loss.nodes)
    stale = {
        old: new.site
        for old, new in (watched.sums.stale if watched.sums else [])
        if old in experiment.live and old not in forward and old in experiment.summed
    }
    if site := next(iter(stale.values()), None):
        spoilt = experiment.tape.descendants(stale)
        gradients = {w: Variable(w.name, np.zeros(0)) for w in experiment.weights}
        wrong = [w for w in gradients if not spoilt.isdisjoint(w.terms)]
        cause = (
            "The first step is right. But in the second, this line adds to what is left over from "
            "the first, so the gradients of all the steps pile up. Set the sum back to zero "
            "between steps."
        )
        return Report(
            findings=tuple(Finding.about(gradients[w], "other", "") for w in wrong),
            right=tuple(v.gradient for w, v in gradients.items() if w not in wrong),
            line=site.line,
            cause=cause,
        )
    roots, since = set(experiment.roots), experiment.end
    if found := never_stepped(experiment.tape, forward, roots, watched.names, since):
        reason = (
            f"{found[0]} is used as a parameter at {found[1].place}, but the first step does not "
            "update it. So its gradient was not checked. If it is meant to stay as it is, put "
            "`fixed` or `frozen` in its name."
        )
        return dataclasses.replace(report, undecided=reason)
    return report


def _confirm(fit: Fit) -> None:
    """Have finite differences confirm the verdict, since they rest on no rule for any op."""
    experiment, loss = fit.experiment, fit.loss
    weights, start = experiment.weights, experiment.points[0]
    forward = in_order(ancestors(loss.nodes) & set(experiment.order))

    def run(arrays: list[Array]) -> tuple[list[Any], Backward]:
        given = {node: start[node] for node in experiment.zeros}
        for weight, array in zip(weights, arrays):
            given |= weight.spread(array)

        def gradients(upstreams: list[Array]) -> dict[int, Any]:
            values = experiment.run(given)
            return {i: upstreams[0] * fit.gradient(w, values) for i, w in enumerate(weights)}

        return [loss.value(experiment.run(given, forward))], gradients

    subject = Subject(run, [Variable(w.name, w.gather(start)) for w in weights], lambda: None)
    trial = Trial(Point(subject, subject.given))
    if not fit.wrong and any(trial.judge(i) == Verdict.WRONG for i in subject.checked):
        raise CannotFollow(
            "The loss does not change with the weights as the rules for its operations "
            "say, so its gradient is not known."
        )
    if fit.wrong and len(experiment.points) > 1 and all(_agrees(trial, fit, w) for w in fit.wrong):
        raise CannotFollow(
            "The gradients agree with finite differences at one set of weights, but not "
            "with the rules for the operations."
        )


def _agrees(trial: Trial, fit: Fit, weight: Weight) -> bool:
    return trial.judge(fit.experiment.weights.index(weight)) == Verdict.RIGHT


def _finding(fit: Fit, weight: Weight, rows: Any) -> Finding:
    got = fit.gradient(weight, fit.experiment.points[0])
    variable, fault, hint = Variable(weight.name, got), "other", ""
    if got.shape != weight.shape:
        fault, hint = (
            "shape",
            f"{variable.gradient} has shape {got.shape}, but {weight.name} has shape "
            f"{weight.shape}.",
        )
    elif not got.any():
        fault, hint = "zero", f"{variable.gradient} is all zeros, so {weight.name} does not learn."
    elif weight in fit.factors:
        times = fit.factors[weight] / fit.shared
        fault = "sign" if np.isclose(times, -1) else "scale"
        hint = (
            f"{weight.name} is stepped uphill."
            if fault == "sign"
            else (
                f"Beside the other gradients, {variable.gradient} is {times:.4g} times what it "
                "should be."
            )
        )
    return dataclasses.replace(
        Finding.about(variable, fault, hint), rows=rows, inherited=weight is not fit.wrong[-1]
    )


def notes(choice: Choice) -> list[str]:
    """Which loss was taken, and what was let pass."""
    fit, experiment = choice.fit, choice.fit.experiment
    loss, found = fit.loss, []
    if loss.usual:
        why = (
            "The program computes no loss that fits its first step"
            if experiment.own
            else "The program computes no loss in its first step"
        )
        found.append(
            f"{why}, so the check took the {loss.usual}, as the backward pass starts at "
            f"{loss.site.place}."
        )
        if loss.usual == "binary cross-entropy" and not fit.wrong:
            found.append(
                "If you meant the squared error, the slope of the output's sigmoid is missing "
                "there. Compute the loss before the weights are updated, and the check can tell."
            )
    else:
        turned = "minus " * (loss.sign < 0)
        found.append(f"The loss is {turned}the one at {loss.site.place}.")
    if choice.instead and not choice.suspect_the_cost:
        found.append(
            f"The backward pass is right for the {choice.instead.loss.usual}. If you meant "
            "that loss, it is the cost that needs changing."
        )
    if fit.wrong:
        return found
    first = next(iter(fit.factors))
    factor = fit.factor(first) / first.parts[0][2].rate
    if not loss.usual and not np.isclose(factor, 1) and first.parts[0][2].is_exact:
        found.append(
            f"Every gradient is {factor:.4g} times that loss's, as with a sum for a mean or "
            "a dropped 2. That is fine: it only changes the learning rate."
        )
    if fit.has_own_rates:
        found.append("The weights have different learning rates.")
    if not fit.with_decay:
        found.append("The updates have weight decay, which is not in the loss.")
    if experiment.clips or any(w.parts[0][2].is_clipped and w.shape for w in experiment.weights):
        found.append("The gradients were checked as they are before clipping.")
    return found


def _with_line(report: Report, choice: Choice, passes: Callable[[Edit], bool]) -> Report:
    fit, experiment = choice.fit, choice.fit.experiment
    if choice.suspect_the_cost and choice.instead:
        return _blame_the_cost(fit, choice.instead).added_to(report)
    experiment.replay_the_rest()
    claims = {
        w: Claim(
            w.name,
            w.nodes,
            w.terms,
            functools.partial(fit.gradient, w),
            fit.truth[w][0],
            w in fit.right,
            w.gradients,
        )
        for w in experiment.weights
    }
    updates = {update.node: claims[w] for w in experiment.weights for update, _, _ in w.parts}
    failure = Failure(
        experiment.tape,
        experiment.live,
        experiment.points,
        fit.slopes,
        list(claims.values()),
        passes,
        updates,
        experiment.skipped,
    )
    if blame := find_line(failure):
        report = blame.added_to(report)
    else:
        report = dataclasses.replace(
            report, notes=("The check cannot tell on which line the mistake is.", *report.notes)
        )
    is_plain_mistake = blame and (blame.mend or blame.explains_all or "is missing" in blame.cause)
    if fit.loss.usual and not (
        fit.factors or is_plain_mistake or meets_a_slope(fit.loss, experiment.tape, experiment.live)
    ):
        names = listing(list(dict.fromkeys(loss.usual or "" for loss in experiment.usual)))
        reason = (
            "The program computes no loss in its first step, and no gradient fits a usual one "
            f"({names}). Compute the loss before the weights are updated, and check again."
        )
        return Report(undecided=reason)
    return report


def _blame_the_cost(cost: Fit, usual: Fit) -> Blame:
    experiment = cost.experiment
    steps = in_order(ancestors(cost.loss.nodes, experiment.smooth - experiment.backward))
    site = next((n.site for n in reversed(steps) if n.site and is_curved([n], {n})), cost.loss.site)
    cause = (
        f"The backward pass is right for the {usual.loss.usual}, but this cost is not that "
        "loss, nor any other usual one. So suspect the cost, not the backward pass."
    )
    return Blame(site.line, cause)
