"""Diagnoses that look at where the gradient flows: which outputs reach which entries."""

import math
from typing import NamedTuple

import numpy as np

from .evidence import Evidence
from .subject import Array


class Flow(NamedTuple):
    """Boolean matrices, with a row for each output and a column for each entry."""

    needed: Array  # this output depends on this entry
    given: Array  # the backward pass sends something from this output to this entry
    right: Array  # what it sends, if anything, is what it should


def _flow(e: Evidence) -> Flow | None:
    if e.jacobians is None:
        return None
    true, claimed = e.jacobians
    floor = e.tolerance * np.abs(true).max()
    return Flow(np.abs(true) > floor, np.abs(claimed) > floor, np.abs(claimed - true) <= floor)


def _only_loses(e: Evidence) -> Flow | None:
    """The flow, if some contributions are lost, and all the others are right."""
    flow = _flow(e)
    if flow is None or e.jacobians is None or flow.right.all():
        return None
    is_linear = e.same(e.upstream @ e.jacobians.claimed, e.got)
    lost_outright = not e.jacobians.claimed[~flow.right].any()
    return flow if is_linear and lost_outright else None


def diagonal_only(e: Evidence) -> str | None:
    """A function that mixes its entries was differentiated as if it did not."""
    if list(e.shapes) != [e.x.shape] or (true := e.true_jacobian()) is None:
        return None
    diagonal = true[e.entries, np.arange(e.entries.size)]
    if not e.same(e.got, diagonal * e.upstream[e.entries]):
        return None
    return (
        f"{e.label} counts only the effect of each entry of {e.name} on its own output. Here an "
        "entry changes other outputs too (through a sum, say), and those paths must be added."
    )


def jacobian_transposed(e: Evidence) -> str | None:
    """The upstream gradient was sent through the forward map, not through its transpose."""
    if not e.upstream.size == e.x.size == e.entries.size or (true := e.true_jacobian()) is None:
        return None
    if not e.same(e.got, true @ e.upstream):
        return None
    return (
        f"{e.label} sends the upstream gradient the way that the forward pass sends {e.name}. It "
        "must go the opposite way: through the transposed matrix, or the inverse reordering."
    )


def gate_leaks(e: Evidence) -> str | None:
    """Gradient passes where the forward pass lets nothing through."""
    blocked = e.expected == 0
    passes = np.abs(e.got) > e.floor
    if (blocked & passes).any() and not blocked.all() and (e.agrees | ~passes)[~blocked].all():
        inverted = not passes[~blocked].any()
    else:
        # The gate may stand after other steps, where it shuts whole outputs.
        if (flow := _flow(e)) is None:
            return None
        shut = ~flow.needed.any(axis=1)
        if shut.all() or not flow.given[shut].any():
            return None
        inverted = not flow.given[~shut].any()
        if not inverted and not flow.right[~shut].all():
            return None
    if inverted:
        return (
            f"{e.label} flows only where the forward pass blocks {e.name}, and not where it lets "
            f"{e.name} through. Is the mask the wrong way round?"
        )
    return (
        f"{e.label} lets gradient through where the forward pass blocks {e.name}. "
        "Multiply by the same mask that the forward pass used, kept in the cache."
    )


def wrong_branch(e: Evidence) -> str | None:
    """A function of two straight pieces, such as a leaky ReLU, takes the wrong piece's slope."""
    if list(e.shapes) != [e.x.shape]:
        return None
    order = np.argsort(e.x.flat[e.entries])
    true, claimed = (np.stack([e.expected, e.got]) / e.upstream[e.entries])[:, order]
    slopes = np.array([true.min(), true.max()])

    def piece(values: Array) -> Array:
        return np.abs(values[:, None] - slopes) <= 2 * e.floor

    if not (piece(true).sum(axis=1) == 1).all():
        return None
    if not (piece(claimed).any(axis=1) | (claimed == 0)).all():
        return None
    if any(np.count_nonzero(np.abs(np.diff(s)) > 4 * e.floor) > 2 for s in (true, claimed)):
        return None  # the choice does not follow the value
    return (
        f"The local gradient is {slopes[0]:.3g} or {slopes[1]:.3g}, depending on {e.name}, and "
        f"{e.label} does not follow that in places. Compare its condition with the forward pass's."
    )


def output_ignored(e: Evidence) -> str | None:
    """Of several outputs, one's upstream gradient is never used."""
    if len(e.shapes) < 2 or (flow := _only_loses(e)) is None:
        return None
    owner = np.repeat(np.arange(len(e.shapes)), [math.prod(shape) for shape in e.shapes])
    for output in range(len(e.shapes)):
        if not flow.given[owner == output].any() and flow.right[owner != output].all():
            return (
                f"{e.label} leaves out the upstream gradient of output {output + 1} of "
                f"{len(e.shapes)}. The contributions of all the outputs must be added."
            )
    return None


def overwritten(e: Evidence) -> str | None:
    """Where several contributions meet, the last replaces the others."""
    if (flow := _only_loses(e)) is not None:
        kept = flow.given.sum(axis=1) > 0
        fits = (flow.given.any(axis=0) == flow.needed.any(axis=0)).all()
        one_each = (flow.given.sum(axis=0) <= 1).all()
        if flow.right[kept].all():
            # Whole outputs are lost, as in a loop that skips some. Here only the last turn is left.
            last_turn = kept[flow.needed.any(axis=1)][-1] and (one_each or _is_last_slice(e, kept))
            fits = fits and last_turn
        elif len(e.shapes[0]) < 2:  # only with a channel axis can one turn write several at once
            fits = fits and one_each
    elif e.jacobians is None and (true := e.true_jacobian()) is not None:
        contributions = true * e.upstream[:, None]
        is_one = (np.abs(contributions - e.got) <= e.floor) & (np.abs(contributions) > e.floor)
        fits = is_one[:, ~e.agrees].any(axis=0).all()
    else:
        fits = False
    if not fits:
        return None
    return (
        f"Entries of {e.name} are used more than once, but {e.label} keeps only the last "
        "contribution. Accumulate with += rather than =, and with np.add.at where indices repeat."
    )


def _is_last_slice(e: Evidence, outputs: Array) -> bool:
    """Whether the marked outputs all lie at the far end of one axis: the last example, say."""
    if len(e.shapes) > 1 or not e.shapes[0]:
        return False
    places = np.nonzero(outputs.reshape(e.shapes[0]))
    return any(size > 1 and (at == size - 1).all() for at, size in zip(places, e.shapes[0]))


def unfinished(e: Evidence) -> str | None:
    """Part of the gradient is right, and the rest was never reached."""
    some_right = (e.agrees & (np.abs(e.expected) > e.floor)).any()
    if some_right and not e.got[~e.agrees].any():
        return (
            f"{e.label} is right in part, but still zero in places. "
            "Check the limits of your loops and slices, and that return stands after the loop."
        )
    if (flow := _only_loses(e)) is not None and flow.right[flow.given.any(axis=1)].all():
        return (
            f"{e.label} gets nothing from {np.count_nonzero(~flow.right.all(axis=1))} of the "
            f"{e.upstream.size} outputs, and is right for the rest. Does a loop stop early?"
        )
    gross = np.abs(e.got - e.expected)[~e.agrees].min() > 100 * e.floor
    if some_right and gross and e.agrees.mean() >= 0.9:
        return f"{e.label} is right in nearly every entry. What is special about those marked?"
    return None
