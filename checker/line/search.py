"""The search for the first wrong line.

The tape gives the true gradient of every value in the forward pass. So each value in the backward
pass is either good, the gradient of something, or bad. The mistake lies where the last good value
turns into the first bad one. Nearby statements are then told apart by experiment: the best
evidence is a small edit after which the whole check passes.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from ..tracing.source import Edit
from ..tracing.tape import Moment, ancestors, in_order
from .blames import Blame, dropped_share, first_off_scale, line_of, only_statement, wrong_argument
from .edits import MISSING_FACTOR, as_edit
from .failure import Failure
from .rehearsal import Rehearsal
from .stretch import Stretch, find_stretch
from .structure import Guess, guesses, last_guesses
from .suspects import LostSlope, lost_slope, rounds
from .trail import BUDGET, Trail
from .wording import Wording, activation

MAX_RUNS = 6  # of the program, for each kind of edit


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
        return Blame(line_of(lost.moment), cause)
    if trail.is_only_scaled:
        return first_off_scale(trail)
    return wrong_argument(trail, stretch) or only_statement(trail, stretch) or dropped_share(trail)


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
    # So could a constant be taken out at any later statement, but it is wrong where it comes in.
    off_scale = first_off_scale(trail) if trail.is_only_scaled and trail.cleared else None
    trail.budget = BUDGET  # however much it took to find the stretch
    rehearsals, seen = {}, set()
    for moment, kind in rounds(trail, stretch, lost):
        if (node := moment.node) in trail.good and node not in trail.ends:
            is_early = lost and node in early and (lost.is_computed or moment is not lost.moment)
            if is_early or (trail.is_only_scaled and trail.is_on_scale(node)):
                continue
        if node in trail.stepping and trail.negated:
            continue  # the sign of the step itself has been tried
        if node in trail.stepping and off_scale and off_scale.line != line_of(moment):
            continue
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
            others = [use.site for use in uses if use and use.site and given and use not in given]
            # That of another example or time step can be lost anywhere: only a mend tells where.
            if others and (why or all(use.site not in others for use in given if use)):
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
