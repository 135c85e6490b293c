"""Blaming a line when no edit has mended the code, and so only the tape can single one out."""

import ast
import dataclasses
from typing import NamedTuple

from ..exceptions import Line
from ..names import listing
from ..report import Report
from ..tracing.source import Site
from ..tracing.tape import Moment, in_order
from .matching import Match
from .stretch import Stretch
from .structure import index_statements
from .suspects import MAX_SUSPECTS, passes_on, rivals
from .trail import Trail
from .wording import Wording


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


def wrong_argument(trail: Trail, stretch: Stretch) -> Blame | None:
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


def only_statement(trail: Trail, stretch: Stretch) -> Blame | None:
    """Without a mend: the statement that takes right gradients in, and should give one out."""
    if len(stretch.carriers) != 1 or len(stretch.helpers) > 1:
        return None
    site = stretch.carriers[0]
    if index_statements(site):
        return None
    given = {match.of for node in stretch.inputs for match in trail.good[node]}
    is_adding_up = stretch.meant and stretch.meant.of in given
    if stretch.inputs and not any(map(trail.is_whole, stretch.inputs)) and not is_adding_up:
        return None  # it was given only a share, so the mistake may be earlier
    if stretch.helpers and _only_the_slope_is_wrong(trail, stretch):
        cause = (
            f"The gradient is right until {Wording(trail, stretch.helpers[0]).line(site)} takes in "
            "this value, and wrong after that. This is not the slope that the chain rule needs "
            "there."
        )
        return Blame(stretch.helpers[0].line, cause)
    call = _only_failing_call(trail, stretch)
    words = Wording(trail, call or site)
    meant = stretch.meant and words.gradient_of([stretch.meant])
    cause = (
        f"The line should give {meant}, and does not."
        if meant
        else "What the line gives is not the gradient of anything in the forward pass."
    )
    cause = f"{words.upstream(stretch.inputs[-1])} {cause}" if stretch.inputs else cause
    if call:
        cause += f" It calls {words.line(site)}, which gives a right gradient for another call."
    others = [s for s in (*stretch.helpers, *rivals(trail, stretch)) if s.line != words.site.line]
    if lines := list(dict.fromkeys(map(words.line, others)))[:3]:
        cause += f" The mistake may just as well be in what it takes from {listing(lines)}."
    return Blame((call or site).line, cause)


def _only_the_slope_is_wrong(trail: Trail, stretch: Stretch) -> bool:
    """Whether something comes right, if a right gradient is multiplied by its true slope."""
    for node in in_order(stretch.nodes & trail.carrying)[:MAX_SUSPECTS]:
        for given in (n for n in node.inputs if n in trail.good and n.size == node.size):
            for match in trail.good[given][:2]:
                for before in trail.steps_before(match.of):
                    if (wanted := Match(before, None)) in trail.good[given]:
                        continue
                    if (stretch.meant and stretch.meant.of is before) or trail.follows(
                        node, node.index, trail.true_values(before, given, match), wanted
                    ):
                        return True
    return False


def _only_failing_call(trail: Trail, stretch: Stretch) -> Site | None:
    """The call of the stretch's function, if that does well where it is called from elsewhere."""
    site = stretch.carriers[0]
    calls = [
        m
        for m in trail.tape.moments
        if m.node.statement is site.statement
        and m.site.function is not site.function
        and isinstance(m.site.expression, ast.Call)
    ]
    first = {m.node: m.site for m in reversed(calls)}
    failing = {call for node, call in first.items() if node in stretch.nodes}
    working = {call for node, call in first.items() if node in trail.good}
    return failing.pop() if len(failing) == 1 and working and failing.isdisjoint(working) else None


def first_off_scale(trail: Trail) -> Blame | None:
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
            return Blame(line_of(moment), f"This is {what} times a factor, which comes in here.")
    return None


def dropped_share(trail: Trail) -> Blame | None:
    """If a gradient is only a share: the statement that loses the others, or leaves them out."""
    shares = {
        n for n, found in trail.good.items() if any(m.use and m.of in trail.wanted for m in found)
    }
    holders = {m.node: m for m in trail.tape.moments if m.node in shares}
    dropped = [m for node, m in holders.items() if node not in trail.behind]
    # If one statement works out several shares, it is not the one that leaves any out.
    makers = [node.site for node in shares & trail.behind]
    first = [m for m in trail.moments if m.node in shares][:1]
    found = dropped or [m for m in first if makers.count(m.node.site) == 1]
    if not trail.good.keys() >= set(trail.ends) or len({moment.site for moment in found}) != 1:
        return None
    what = Wording(trail, found[0].site).gradient_of(trail.good[found[0].node]) or "one share"
    more = "The loss depends on that in other ways too, and the shares must add up."
    return Blame(line_of(found[0]), f"This is only {what}. {more}")


def line_of(moment: Moment) -> Line:
    """The line on which a statement gave its value."""
    return moment.site.source.line(moment.site.expression)
