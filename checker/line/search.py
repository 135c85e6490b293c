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
from typing import Any, NamedTuple

import numpy as np

from ..exceptions import Line
from ..report import Report
from ..tracing.memory import View
from ..tracing.source import Edit, Site
from ..tracing.tape import Moment, Node, ancestors, in_order
from .edits import MISSING_FACTOR, as_edit, insertions, other_slopes, replacements
from .failure import Failure
from .matching import Match
from .rehearsal import Rehearsal
from .stretch import Stretch, find_stretch
from .structure import guesses, index_statements, last_guesses
from .trail import Trail
from .wording import Wording, activation

MAX_RUNS = 6  # of the program, for each kind of edit
MAX_SUSPECTS = 10
PLACES = (ast.Name, ast.Subscript, ast.Attribute)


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
    stretch, lost = find_stretch(trail), _lost_slope(trail)
    partial = None
    for moment, edit, why in itertools.islice(_promising_edits(trail, stretch, lost), MAX_RUNS):
        is_before = (
            lost and moment is not lost.moment and moment.node in ancestors([lost.moment.node])
        )
        if lost and is_before and moment.node in trail.good and not _is_computed(trail, lost):
            continue  # the slope could be put in this early, but the statement is right as it is
        if (
            trail.is_only_scaled
            and moment.node in trail.good
            and moment.node not in trail.ends
            and trail.is_on_scale(moment.node)
        ):
            continue  # a factor could be put in here too, but that would spoil a right value
        is_slope = lost and (why == MISSING_FACTOR or _is_computed(trail, lost))
        blame = Blame(
            edit.source.line(edit.node), _cause(trail, moment, why, lost if is_slope else None)
        )
        if failure.passes(edit):
            return blame._replace(mend=edit.new_line)
        if any(
            n.site and n.site.statement is moment.site.statement
            for n in stretch.carriers + stretch.helpers
        ):
            partial = partial or blame  # there may be a second mistake
    for edit, why in itertools.islice(last_guesses(trail, stretch), MAX_RUNS):
        if failure.passes(edit):
            return Blame(edit.source.line(edit.node), why, edit.new_line)
    if lost and not _is_computed(trail, lost) and activation(trail, lost.before, lost.after):
        return Blame(_line(lost.moment), _cause(trail, lost.moment, "", lost))
    if trail.is_only_scaled:
        return _first_off_scale(trail)
    return partial or _only_statement(trail, stretch) or _dropped_share(trail)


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
                    moment.node, moment.time, trail.true_values(before, node, match)
                ):
                    return LostSlope(moment, before, match.of)
    return None


def _last_holder(trail: Trail, node: Node) -> Moment | None:
    """The last statement to hand `node` on, but for calls, which only pass on a function's
    result.
    """
    takers = {node, *(n for n in trail.behind if not n.site and node in n.inputs)}
    users = {n.site.statement for n in trail.bad if n.site and not takers.isdisjoint(n.inputs)}
    mentions = [{ast.unparse(n) for n in ast.walk(user) if isinstance(n, PLACES)} for user in users]
    holders = trail.holders(node)
    if isinstance(node.function, View) and node.inputs[0] in trail.good:
        holders = [m for m in trail.moments if m.node is node.inputs[0]] or holders
    own = [
        m
        for m in holders
        if (all(m.target in names for names in mentions) if _renames(m) else not _passes_on(m))
    ]
    return (own or holders or [None])[-1]


def _renames(moment: Moment) -> bool:
    """Whether the statement is like `grads["dZ"] = grads["dA"]`, beside the one that made it."""
    site, made = moment.site, moment.node.site
    return (
        made is not None
        and moment.target is not None
        and made.statement is not site.statement
        and isinstance(site.expression, PLACES)
        and made.source.function_around(made.statement)
        is site.source.function_around(site.statement)
    )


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
    later = trail.tape.descendants([lost.moment.node])
    return any(Match(lost.before, None) in trail.good.get(node, ()) for node in later)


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


def _rounds(trail: Trail, stretch: Stretch, lost: LostSlope | None) -> list[tuple[Moment, Any]]:
    """Which kind of edit to try in which statement, the likeliest first."""
    inside = _once_each([m for m in trail.moments if m.node in stretch.nodes])
    helping = {n.site.statement for n in stretch.helpers if n.site}
    bodies = [m for m in inside if m.site.statement in helping]
    users = [m for m in inside if m not in bodies]
    users.sort(key=lambda m: m.node not in trail.carrying or _passes_on(m))
    # A value of the forward pass may have been stored wrongly, or fetched wrongly.
    taken = {part for node in stretch.nodes for part in node.inputs} & trail.forward
    taken -= {node for claim in trail.failure.claims for node in claim.variables}
    handed = _once_each(
        [m for m in trail.moments if m.node in taken and isinstance(m.site.expression, PLACES)]
    )[::-1]
    fetches = [m for m in handed if (m.target or "").isidentifier() and _is_near(m, stretch)]
    holding = _once_each(
        [m for node in trail.last_good[:MAX_SUSPECTS] if (m := _last_holder(trail, node))]
    )
    others = [
        m for m in trail.moments if m.node not in trail.forward and m.node not in trail.cleared
    ]
    uncleared = _once_each([m for m in others if m.node in trail.good and not _passes_on(m)])
    rest = _once_each(
        [m for m in others if not trail.carrying or m.node in trail.good or not _passes_on(m)]
    )

    is_lost = lost and not _is_computed(trail, lost) and lost.moment.scope
    rounds: list[tuple[list[Moment], Any]] = [
        ([lost.moment] if lost and is_lost else [], insertions),
        ([*fetches, *users, *handed, *bodies], replacements),
        (bodies or users, other_slopes),
        ([*uncleared, *holding, *rest], replacements),
        ([] if bodies else [*users[:3], *holding, *uncleared], insertions),
    ]
    return [(moment, kind) for moments, kind in rounds for moment in moments]


def _is_near(moment: Moment, stretch: Stretch) -> bool:
    """Whether a statement ran after the last right gradient was made."""
    return moment.time > min((node.index for node in stretch.inputs), default=0)


def _promising_edits(
    trail: Trail, stretch: Stretch, lost: LostSlope | None
) -> Iterator[tuple[Moment, Edit, str]]:
    rounds = _rounds(trail, stretch, lost)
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


def _only_statement(trail: Trail, stretch: Stretch) -> Blame | None:
    """Without a mend: the statement that takes right gradients in, and should give one out."""
    if len(stretch.carriers) != 1 or len(stretch.helpers) > 1:
        return None
    site, last = stretch.carriers[0].site, (stretch.helpers or stretch.carriers)[0].site
    if not site or not last or index_statements(site):
        return None
    given = {match.of for node in stretch.inputs for match in trail.good[node]}
    is_adding_up = stretch.meant and stretch.meant.of in given
    if stretch.inputs and not any(map(trail.is_whole, stretch.inputs)) and not is_adding_up:
        return None  # it was given only a share, so the mistake may be earlier
    words = Wording(trail, last)
    if stretch.helpers:
        cause = (
            f"The gradient is right until {words.line(site)} takes in this value, and wrong after "
            "that. This is not the slope that the chain rule needs there."
        )
    else:
        meant = stretch.meant and words.gradient_of([stretch.meant])
        cause = (
            f"The line should give {meant}, and does not."
            if meant
            else "What the line gives is not the gradient of anything in the forward pass."
        )
        cause = f"{words.upstream(stretch.inputs[-1])} {cause}" if stretch.inputs else cause
    return Blame(last.source.line(last.statement), cause)


def _first_off_scale(trail: Trail) -> Blame | None:
    """If all is right but for a factor: the first statement whose factor is not the others'."""
    for moment in trail.moments:
        node = moment.node
        if (
            node in trail.good
            and node not in trail.cleared
            and node not in trail.forward
            and not _passes_on(moment)
            and not trail.is_on_scale(node)
        ):
            what = Wording(trail, moment.site).gradient_of(trail.good[node]) or "a gradient"
            return Blame(
                _line(moment), f"This is {what} but for a constant factor, which comes in here."
            )
    return None


def _dropped_share(trail: Trail) -> Blame | None:
    """If a gradient is only a share: the statement that loses the others, or leaves them out."""
    shares = {
        n for n, found in trail.good.items() if any(m.use and m.of in trail.wanted for m in found)
    }
    holders = {m.node: m for m in trail.tape.moments if m.node in shares}
    dropped = [m for node, m in holders.items() if node not in trail.behind]
    found = dropped or [m for m in trail.moments if m.node in shares][:1]
    if trail.carrying or len({moment.site for moment in found}) != 1:
        return None
    what = Wording(trail, found[0].site).gradient_of(trail.good[found[0].node]) or "one share"
    cause = f"This is only {what}. The loss depends on that in other ways too, and the shares must add up."
    return Blame(_line(found[0]), cause)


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
