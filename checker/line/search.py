"""The search for the first wrong line.

The tape gives the true gradient of every value in the forward pass. So each value in the backward
pass is either good, the gradient of something, or bad. The mistake lies where the last good value
turns into the first bad one. Nearby statements are then told apart by experiment: the best
evidence is a small edit after which the whole check passes.
"""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..exceptions import Line
from ..report import Report
from ..tracing.source import Edit
from ..tracing.tape import Moment, ancestors, in_order
from .edits import MISSING_FACTOR, as_edit
from .failure import Failure
from .rehearsal import Rehearsal
from .stretch import Stretch, find_stretch
from .structure import Guess, guesses, index_statements, last_guesses
from .suspects import LostSlope, lost_slope, passes_on, rounds
from .trail import Trail
from .wording import Wording, activation

MAX_RUNS = 6  # of the program, for each kind of edit


class Blame(NamedTuple):
    """A line, what is wrong with it, and perhaps the line as it should be."""

    line: Line
    cause: str
    mend: str | None = None
    explains_all: bool = False  # so that a guess from the numbers alone would only mislead

    def added_to(self, report: Report) -> Report:
        """The report with this in it."""
        findings = report.findings
        if self.explains_all:
            findings = tuple(dataclasses.replace(f, fault="other", hint="") for f in findings)
        return dataclasses.replace(
            report, line=self.line, cause=self.cause, mend=self.mend, findings=findings
        )


def find_line(failure: Failure) -> Blame | None:
    """The first wrong line, or None if the evidence does not single one out."""
    try:
        with np.errstate(all="ignore"):  # most of the edits that are tried give nonsense
            return _search(Trail(failure))
    except Exception:  # the verdict stands, whatever our experiments do to the user's code
        return None


def _search(trail: Trail) -> Blame | None:
    if not trail.wrong:
        return None
    if blame := _stepped_too_early(trail) or _first_that_passes(trail, guesses(trail)):
        return blame
    stretch, lost = find_stretch(trail), lost_slope(trail)
    for moment, edit, why in itertools.islice(_promising_edits(trail, stretch, lost), MAX_RUNS):
        if trail.failure.passes(edit):
            is_slope = lost and (why == MISSING_FACTOR or lost.is_computed)
            cause = _cause(trail, moment, why, lost if is_slope else None)
            return Blame(edit.source.line(edit.node), cause, edit.new_line)
    if blame := _first_that_passes(trail, last_guesses(trail, stretch)):
        return blame
    if lost and not lost.is_computed and (cause := _cause(trail, lost.moment, "", lost)):
        return Blame(_line(lost.moment), cause)
    if trail.is_only_scaled:
        return _first_off_scale(trail)
    return (
        _wrong_argument(trail, stretch) or _only_statement(trail, stretch) or _dropped_share(trail)
    )


def _first_that_passes(trail: Trail, options: Iterator[Guess]) -> Blame | None:
    for edit, why in itertools.islice(options, MAX_RUNS):
        if trail.failure.passes(edit):
            return Blame(edit.source.line(edit.node), why, None if edit.dedent else edit.new_line)
    return None


def _stepped_too_early(trail: Trail) -> Blame | None:
    for node in in_order(trail.bad & trail.failure.updates.keys()):
        later = trail.tape.descendants([node]) & trail.bad - trail.failure.updates.keys()
        # Not a function that the forward pass shares, such as one for dot products, but its call.
        shared = {n.statement for n in trail.forward}
        users = [(n.index, n.site) for n in later if n.site and n.statement not in shared]
        users += [
            (m.time, m.site)
            for m in trail.moments
            if m.node in later
            and m.node.statement in shared - {None}
            and m.site.statement not in shared
        ]
        if users and node.site:
            site = min(users, key=lambda user: user[0])[1]
            cause = (
                f"It uses {trail.failure.updates[node].name} after "
                f"{Wording(trail, site).line(node.site)} "
                "has already updated it. The gradient must go back through the old "
                "weights, which the forward pass used."
            )
            return Blame(site.source.line(site.expression), cause, explains_all=True)
    return None


def _promising_edits(
    trail: Trail, stretch: Stretch, lost: LostSlope | None
) -> Iterator[tuple[Moment, Edit, str]]:
    # A slope or a factor could be put in earlier too, but those statements are right as they are.
    early = ancestors([lost.moment.node]) if lost else set()
    rehearsals, seen = {}, set()
    for moment, kind in rounds(trail, stretch, lost):
        if (node := moment.node) in trail.good and node not in trail.ends:
            is_early = lost and node in early and (lost.is_computed or moment is not lost.moment)
            if is_early or (trail.is_only_scaled and trail.is_on_scale(node)):
                continue
        if node in trail.stepping and trail.negated:
            continue  # the sign of the step itself has been tried
        if trail.budget < 0:
            return
        if moment not in rehearsals:
            rehearsal = Rehearsal(trail, moment)
            rehearsals[moment] = rehearsal, rehearsal.is_possible and rehearsal.vocabulary()
        rehearsal, words = rehearsals[moment]
        changes = rehearsal.improvements(kind(rehearsal.expression, words)) if words else ()
        for change in itertools.islice(changes, 2):
            if (edit := as_edit(moment.site.source, change)) not in seen:
                seen.add(edit)
                yield moment, edit, change.why


def _wrong_argument(trail: Trail, stretch: Stretch) -> Blame | None:
    """The call of a slope's function, if that is right for a nearby value of the forward pass."""
    if len(stretch.carriers) != 1 or len(stretch.helpers) != 1:
        return None
    body, slopes = stretch.helpers[0], stretch.nodes - trail.carrying
    calls = (
        m.site
        for m in trail.moments
        if m.node in slopes and m.site.function is stretch.carriers[0].function
    )
    for given in (
        trail.taken_by(slopes) if body.function is not stretch.carriers[0].function else ()
    ):
        alike = [node for node in trail.forward if node.shape == given.shape and node is not given]
        for other in sorted(alike, key=lambda node: abs(node.index - given.index))[:8]:
            if trail.follows(given, given.index, [p[other] for p in trail.points_for(given)]):
                call = next(calls, stretch.carriers[0])
                words = Wording(trail, call)
                cause = (
                    f"The slope of {words.line(body)} is written for {words.value(other)}, but "
                    f"here it is taken at {words.value(given)}. One of the two must change."
                )
                return Blame(call.line, cause)
    return None


def _only_statement(trail: Trail, stretch: Stretch) -> Blame | None:
    """Without a mend: the statement that takes right gradients in, and should give one out."""
    if len(stretch.carriers) != 1 or len(stretch.helpers) > 1:
        return None
    site, last = stretch.carriers[0], (stretch.helpers or stretch.carriers)[0]
    if index_statements(site):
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
    return Blame(last.line, cause)


def _first_off_scale(trail: Trail) -> Blame | None:
    """If all is right but for a factor: the first statement whose factor is not the others'."""
    if trail.negated:
        return None
    for moment in trail.moments:
        is_suspect = moment.node in trail.good and moment.node not in trail.cleared
        is_result = moment.node in trail.ends and not trail.failure.updates  # of a function
        if (
            is_suspect
            and not passes_on(moment)
            and (is_result or not trail.is_on_scale(moment.node))
        ):
            if moment.node.name in ("add", ""):
                return None  # it only collects pieces, which had the factor already
            what = Wording(trail, moment.site).gradient_of(trail.good[moment.node]) or "a gradient"
            return Blame(_line(moment), f"This is {what} times a factor, which comes in here.")
    return None


def _dropped_share(trail: Trail) -> Blame | None:
    """If a gradient is only a share: the statement that loses the others, or leaves them out."""
    shares = {
        n for n, found in trail.good.items() if any(m.use and m.of in trail.wanted for m in found)
    }
    holders = {m.node: m for m in trail.tape.moments if m.node in shares}
    dropped = [m for node, m in holders.items() if node not in trail.behind]
    found = dropped or [m for m in trail.moments if m.node in shares][:1]
    if not trail.good.keys() >= set(trail.ends) or len({moment.site for moment in found}) != 1:
        return None
    what = Wording(trail, found[0].site).gradient_of(trail.good[found[0].node]) or "one share"
    more = "The loss depends on that in other ways too, and the shares must add up."
    return Blame(_line(found[0]), f"This is only {what}. {more}")


def _cause(trail: Trail, moment: Moment, why: str, lost: LostSlope | None) -> str:
    words = Wording(trail, moment.site)
    if lost and (
        moment is lost.moment
        or lost.moment.node in ancestors([moment.node], trail.bad | {lost.moment.node})
    ):
        kind, line = words.step(lost.before, lost.after)
        if moment is lost.moment and not activation(trail, lost.before, lost.after):
            uses = trail.failure.slopes[0].shares[lost.before]
            given = {match.use for match in trail.good[moment.node] if match.of is lost.before}
            if others := [
                use.site for use in uses if use and use.site and given and use not in given
            ]:
                has, needs = words.value(lost.after), words.value(lost.before)
                return (
                    f"This is the gradient of {has}, and only one share of that of {needs}. The "
                    f"share from {words.line(others[0])} is missing."
                )
            return why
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
    return moment.site.source.line(moment.site.expression)
