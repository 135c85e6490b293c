"""The search for the first wrong line.

The tape gives the true gradient of every value in the forward pass. So each value in the backward
pass is either good, the gradient of something, or bad. The mistake lies where the last good value
turns into the first bad one. Nearby statements are then told apart by experiment: the best
evidence is a small edit after which the whole check passes.
"""

import ast
import dataclasses
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..exceptions import Line
from ..report import Report
from ..tracing.source import Edit, Site
from ..tracing.tape import Moment, Node, ancestors, in_order
from .edits import MISSING_FACTOR, as_edit, insertions, other_slopes, replacements
from .failure import Failure, ratio
from .matching import Match
from .rehearsal import Rehearsal
from .structure import guesses, index_statements
from .trail import Trail
from .wording import Wording, activation

MAX_RUNS = 6  # of the program, for each kind of edit
MAX_SUSPECTS = 10


class Blame(NamedTuple):
    """A line, what is wrong with it, and perhaps the line as it should be."""

    line: Line
    cause: str
    mend: str | None = None

    def added_to(self, report: Report) -> Report:
        """The report with this in it."""
        return dataclasses.replace(report, **self._asdict())


class LostSlope(NamedTuple):
    """`moment` has the gradient of `after`, and all comes right if it has that of `before`."""

    moment: Moment
    before: Node
    after: Node


def find_line(failure: Failure) -> Blame | None:
    """The first wrong line, or None if the evidence does not single one out."""
    try:
        with np.errstate(all="ignore"):  # most of the edits that are tried give nonsense
            return _search(Trail(failure))
    except Exception:  # the verdict stands, whatever our experiments do to the user's code
        return None


def _search(trail: Trail) -> Blame | None:
    failure = trail.failure
    if not trail.wrong:
        return None
    if blame := _stepped_too_early(trail):
        return blame
    for edit, why in itertools.islice(guesses(trail), MAX_RUNS):
        if failure.passes(edit):
            return Blame(edit.source.line(edit.node), why, None if edit.dedent else edit.new_line)
    lost = _lost_slope(trail)
    partial = None
    for moment, edit, why in itertools.islice(_promising_edits(trail, lost), MAX_RUNS):
        is_before = (
            lost and moment is not lost.moment and moment.node in ancestors([lost.moment.node])
        )
        if lost and is_before and moment.node in trail.good and not _is_computed(trail, lost):
            continue  # the slope could be put in this early, but the statement is right as it is
        if trail.is_only_scaled and moment.node not in trail.ends and trail.is_exact(moment.node):
            continue  # a factor could be put in here too, but that would spoil a right value
        is_slope = lost and (why == MISSING_FACTOR or _is_computed(trail, lost))
        blame = Blame(
            edit.source.line(edit.node), _cause(trail, moment, why, lost if is_slope else None)
        )
        if failure.passes(edit):
            return blame._replace(mend=edit.new_line)
        if moment.node in trail.bad and not _returns_filled_array(moment):
            partial = partial or blame  # there may be a second mistake
    if lost and not _is_computed(trail, lost) and activation(trail, lost.before, lost.after):
        return Blame(_line(lost.moment), _cause(trail, lost.moment, "", lost))
    return _first_bad_statement(trail) or partial


def _stepped_too_early(trail: Trail) -> Blame | None:
    for node in in_order(trail.bad & trail.failure.updates.keys()):
        users = [
            n
            for n in in_order(trail.tape.descendants([node]) & trail.bad)
            if n.site and n not in trail.failure.updates
        ]
        if users and users[0].site and node.site:
            site = users[0].site
            cause = (
                f"It uses {trail.failure.updates[node].name} after "
                f"{Wording(trail, site).line(node.site)} "
                "has already updated it. The gradient must go back through the old "
                "weights, which the forward pass used."
            )
            return Blame(site.source.line(site.expression), cause)
    return None


def _lost_slope(trail: Trail) -> LostSlope | None:
    """Try each last good gradient as it would be after one more elementwise step back."""
    for node in trail.last_good[:MAX_SUSPECTS]:
        products = [n for n in trail.carrying if node in n.inputs and n.name in ("mul", "multiply")]
        factors = {part for product in products for part in product.inputs}
        has_a_slope = bool(factors & trail.bad & trail.failure.live - trail.carrying)  # a wrong one
        if has_a_slope or not (moment := _last_holder(trail, node)):
            continue
        for match in trail.good[node][:2]:
            for before in trail.steps_before(match.of):
                if Match(before, None) not in trail.good[node] and trail.follows(
                    moment, trail.true_value(before, node, match)
                ):
                    return LostSlope(moment, before, match.of)
    return None


def _last_holder(trail: Trail, node: Node) -> Moment | None:
    """The last statement to hand `node` on, but for calls, which only pass on a function's
    result.
    """
    holders = [m for m in trail.holders(node) if not _passes_on(m)]
    return holders[-1] if holders else None


def _first_holder(trail: Trail, node: Node) -> Moment | None:
    """The statement that first had this gradient, before any scaling."""
    alike = ancestors([node], {n for n, found in trail.good.items() if found == trail.good[node]})
    return next((m for m in trail.moments if m.node in alike and _is_whole_statement(m)), None)


def _passes_on(moment: Moment) -> bool:
    site, made = moment.site, moment.node.site
    if made and made.statement is site.statement:
        return False
    is_one_of_several = (
        isinstance(site.statement, ast.Return) and site.statement.value is not site.expression
    )
    is_stored = isinstance(site.statement, ast.Expr) or not (moment.target or "x").isidentifier()
    is_returned_by_its_maker = (
        isinstance(site.statement, ast.Return)
        and made is not None
        and made.source.function_around(made.statement)
        is site.source.function_around(site.statement)
    )
    is_fetched = isinstance(site.expression, ast.Call | ast.Subscript | ast.Attribute)
    return made is not None and (
        is_fetched or is_one_of_several or is_stored or is_returned_by_its_maker
    )


def _is_computed(trail: Trail, lost: LostSlope) -> bool:
    """Whether the code does have the gradient with the slope in it, and only takes the wrong
    one.
    """
    return any(Match(lost.before, None) in matches for matches in trail.good.values())


def _suspects(trail: Trail, lost: LostSlope | None) -> tuple[list[Moment], list[Moment]]:
    """The statements in which to try replacements, and those in which to try insertions."""
    own = [m for m in trail.moments if not _passes_on(m) and m.node not in trail.forward]
    carrying = [m for m in own if m.node in trail.carrying]
    helping = [
        m
        for m in own
        if m.node in trail.bad - trail.carrying and (m.node in trail.failure.live or not carrying)
    ]
    if carrying:  # the helpers of the first bad statement come right after it
        first = ancestors([carrying[0].node], trail.bad)
        carrying[1:1] = [m for m in reversed(helping) if m.node in first]
    holding = [m for node in trail.last_good[:MAX_SUSPECTS] if (m := _last_holder(trail, node))]
    uncleared = [m for m in own if m.node in trail.good and m.node not in trail.cleared]
    rest = [m for m in trail.moments if m.node in trail.good and m.node not in trail.cleared]
    if not carrying:  # all is right but for a factor or a sign, which a slope may have brought in
        helping += [m for m in own if m.node in trail.failure.live and m.node not in trail.good]
    holders_first = [lost.moment] if lost and not _is_computed(trail, lost) else []
    return (
        _once_each([*carrying[:6], *uncleared, *holding, *helping, *rest]),
        _once_each(
            [*holders_first, *carrying[:3], *(holding if carrying else []), *uncleared, *holding]
        ),
    )


def _once_each(moments: list[Moment]) -> list[Moment]:
    """Each statement's first two runs: the first may have zeros that hide the mistake."""
    kept: list[Moment] = []
    for moment in dict.fromkeys(moments):
        if (
            moment.scope
            and len(kept) < MAX_SUSPECTS
            and sum(m.site is moment.site for m in kept) < 2
        ):
            kept.append(moment)
    return kept


def _promising_edits(trail: Trail, lost: LostSlope | None) -> Iterator[tuple[Moment, Edit, str]]:
    first, second = _suspects(trail, lost)
    # A wrong slope is better mended where it is worked out than where it is used.
    helpers = [m for m in first[:4] if m.node not in trail.carrying and m.node not in trail.good]
    rounds = [(m, replacements) for m in (*first[:1], *helpers)]
    rounds += [(m, other_slopes) for m in (*helpers, *first[:1])]
    rounds += [(m, replacements) for m in first] + [(m, other_slopes) for m in first[:3]]
    rounds += [(m, insertions) for m in second]
    if lost and not _is_computed(trail, lost) and lost.moment.scope:
        rounds.insert(0, (lost.moment, insertions))
    rehearsals, seen = {}, set()
    for moment, kind in dict.fromkeys(rounds):
        if trail.budget < 0:
            return
        if moment not in rehearsals:
            rehearsal = Rehearsal(trail, moment)
            rehearsals[moment] = rehearsal, rehearsal.is_possible and rehearsal.vocabulary()
        rehearsal, words = rehearsals[moment]
        for change in itertools.islice(
            rehearsal.improvements(kind(rehearsal.expression, words)) if words else (), 2
        ):
            if (edit := as_edit(moment.site.source, change)) not in seen:
                seen.add(edit)
                yield moment, edit, change.why


def _first_bad_statement(trail: Trail) -> Blame | None:
    """Without a mend: the statement that takes only right gradients in, and should give one out."""
    moments = [
        m
        for m in trail.moments
        if m.node in trail.carrying and not _passes_on(m) and _is_whole_statement(m)
    ]
    if not moments:
        shares = [n for n in trail.last_good if not trail.is_whole(n) and n not in trail.cleared]
        moment = _first_holder(trail, shares[0]) if len(shares) == 1 else None
        what = moment and Wording(trail, moment.site).gradient_of(trail.good[moment.node])
        if moment and what:
            return Blame(
                _line(moment),
                f"This is only {what}. The loss depends on that in other ways too, and the "
                "shares must add up.",
            )
        return None
    moment = moments[0]
    if _returns_filled_array(moment):
        return None
    feeding = ancestors([moment.node], trail.bad)
    inputs = trail.good_inputs(feeding)
    if (
        not any(map(trail.is_whole, inputs))
        or index_statements(moment.site)
        or not _should_be_a_gradient(trail, moment)
    ):
        return None
    # A function or a statement that serves only wrong results is as likely to hold the mistake.
    proven = {node.site.statement for node in trail.cleared if node.site}
    helpers = {
        n.site.statement: n.site
        for n in in_order(feeding - trail.carrying)
        if n.site
        and n in trail.failure.live
        and n.site.statement not in proven
        and n.site.statement is not moment.site.statement
    }
    forward = {node.site.statement for node in trail.forward if node.site}
    helpers = [site for statement, site in helpers.items() if statement not in forward]
    if len(helpers) > 1:
        return None
    why = "What the line makes of it is not the gradient of anything in the forward pass."
    if helpers:
        words = Wording(trail, helpers[0])
        why = (
            f"The gradient is right until {words.line(moment.site)} takes in this value, and "
            "wrong after that. This is not the slope that the chain rule needs there."
        )
        return Blame(helpers[0].source.line(helpers[0].statement), why)
    return Blame(_line(moment), _cause(trail, moment, why, None))


def _returns_filled_array(moment: Moment) -> bool:
    """Whether a statement only returns an array that other lines have filled, piece by piece."""
    return moment.node.site is None and isinstance(moment.site.statement, ast.Return)


def _is_whole_statement(moment: Moment) -> bool:
    return not isinstance(moment.site.source.parents[moment.site.expression], ast.BinOp)


def _should_be_a_gradient(trail: Trail, moment: Moment) -> bool:
    """Whether a bad value is meant for a gradient, and is not just half of a long formula."""
    later = {
        n.site.statement for n in trail.tape.descendants([moment.node]) & trail.carrying if n.site
    }
    if moment.node in trail.ends or len(later) == 1:
        return True
    truths = [
        (node, g) for node, g in trail.failure.slopes[0].total.items() if g.size == moment.node.size
    ]
    for _, gradient in truths[:40]:
        options = [
            gradient.reshape(moment.node.shape),
            *([gradient.T] * (gradient.T.shape == moment.node.shape)),
        ]
        if any(trail.follows(moment, option) for option in options):
            return True
    value = trail.values[moment.node]
    return any(ratio(claim.value(trail.values), value) for claim in trail.wrong)


def _cause(trail: Trail, moment: Moment, why: str, lost: LostSlope | None) -> str:
    words = Wording(trail, moment.site)
    if lost and (
        moment is lost.moment
        or lost.moment.node in ancestors([moment.node], trail.bad | {lost.moment.node})
    ):
        kind, line = words.step(lost.before, lost.after)
        slope = "factor" if kind == "product" else "slope"
        if moment is lost.moment:
            start = f"`{moment.target}` is" if moment.target else "This gives"
            return (
                f"{start} the gradient after the {kind} of {line}. It is used for what comes "
                f"before that {kind}, so the {kind}'s {slope} is missing."
            )
        name = words.name(lost.moment.node) or "a value"
        return (
            f"It uses {name}, the gradient after the {kind} of {line}. The weights come before "
            f"that {kind}, so its {slope} is missing."
        )
    feeding = ancestors([moment.node], trail.bad)
    inputs = trail.good_inputs(feeding)
    return f"{words.upstream(inputs[-1])} {why}" if inputs else why


def _line(moment: Moment) -> Line:
    site: Site = moment.site
    return site.source.line(site.expression)
