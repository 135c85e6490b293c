"""Diagnoses that look at where the gradient flows: which outputs reach which entries."""

import math
from typing import NamedTuple

import numpy as np

from ..subject import Array, replaced
from .evidence import Evidence

OVERWRITTEN = (
    "Entries of {e.name} are used more than once, but {e.label} keeps only the last "
    "contribution. Look for = where += is meant, or a gradient that is reset inside the loop. "
    "Where indices repeat, even += keeps only one: use np.add.at."
)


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
    if list(e.shapes) != [e.x.shape] or e.contributions is None:
        return None
    diagonal = np.arange(e.x.size)[:, None] == e.entries
    if not e.same(e.got, (e.contributions * diagonal).sum(axis=0)):
        # A mean that is taken for a constant leaves the diagonal wrong as well.
        flow = _flow(e)
        if flow is None or (flow.given != diagonal).any():
            return None
        if not flow.needed[diagonal].all() or not flow.needed[~diagonal].any():
            return None
    if e.same(e.got, e.upstream[e.entries]):
        return (
            f"{e.label} is the upstream gradient, handed on unchanged. If this is a softmax whose "
            "loss gives p - y for both, check the two together: check_layer([softmax, loss], ...)."
        )
    return (
        f"{e.label} counts only the effect of each entry of {e.name} on its own output. Here an "
        "entry changes other outputs too (through a sum or a mean, say): add those paths."
    )


def steps_unconnected(e: Evidence) -> str | None:
    """Along one axis, such as time, each step gets the gradient of its own output alone."""
    if len(e.shapes) != 1 or len(e.shapes[0]) != e.x.ndim or e.contributions is None:
        return None
    outputs, entries = np.indices(e.shapes[0]), np.indices(e.x.shape)
    for axis in range(e.x.ndim):
        own = outputs[axis].reshape(-1, 1) == entries[axis].flat[e.entries]
        same_length = e.shapes[0][axis] == e.x.shape[axis]
        if same_length and e.same(e.got, (e.contributions * own).sum(axis=0)):
            return (
                f"Along axis {axis}, {e.label} counts only each step's effect on its own output. "
                "A step changes others too: add the gradient that comes back from them."
            )
    return None


def jacobian_transposed(e: Evidence) -> str | None:
    """The upstream gradient was sent through the forward map, not through its transpose."""
    if not e.upstream.size == e.x.size == e.entries.size or (true := e.true_jacobian()) is None:
        return None
    if not e.same(e.got, true @ e.upstream):
        return None
    # Only a linear map has a matrix to transpose. Elsewhere, a wrong formula can come to the same.
    if not e.same(e.truth(replaced(e.values, e.index, 2 * e.x), e.entries), e.expected):
        return None
    return (
        f"{e.label} sends the upstream gradient the way that the forward pass sends {e.name}. It "
        "must go the opposite way: through the transposed matrix, or the inverse reordering."
    )


def gate_leaks(e: Evidence) -> str | None:
    """Gradient passes where the forward pass lets nothing through."""
    if e.misplaced and not _is_selection(e):
        return None  # a wrong index or offset: there is no gate
    blocked = e.expected == 0
    passes = np.abs(e.got) > e.floor
    leaks = (blocked & passes).any() and not blocked.all()
    if leaks and (e.agrees | ~passes)[~blocked].all():
        inverted = not passes[~blocked].any()
    elif leaks and passes[blocked].all() and e.agrees[~blocked].mean() > 0.5:
        inverted = False  # what leaks may spoil a few other entries, as in a hinge loss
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


def last_output_only(e: Evidence) -> str | None:
    """Each entry keeps what the last output that uses it sends, as after `dW[ids] += dout`."""
    if e.contributions is None:
        return None
    used = np.abs(e.contributions) > e.floor
    shared = used.sum(axis=0) > 1
    if not shared.any() or e.agrees[shared].any() or e.got[~used.any(axis=0)].any():
        return None
    last = e.contributions[len(used) - 1 - used[::-1].argmax(axis=0), np.arange(e.entries.size)]
    # That output may itself use the entry several times, of which one is left.
    times = np.nan_to_num(np.round(last / e.got), nan=1).clip(1, 8)
    return OVERWRITTEN.format(e=e) if e.same(e.got * times, last) else None


def last_turn_only(e: Evidence) -> str | None:
    """Each turn of a loop sends several outputs' gradients, and replaces the turn before."""
    if (flow := _only_loses(e)) is None:
        return None
    kept, reached = flow.given.sum(axis=1) > 0, flow.given.sum(axis=0) > 0
    if flow.right[kept].all():
        # Whole outputs are lost, as in a loop that skips some. But here they met those that stay.
        fits = _is_last_slice(e, kept) and flow.needed[np.ix_(~kept, reached)].any(axis=0).all()
    else:
        # Only with a channel axis can one turn write several contributions at once.
        one_turn = len(e.shapes[0]) > 1 or (flow.given.sum(axis=0) <= 1).all()
        fits = one_turn and (reached == flow.needed.any(axis=0)).all()
    return OVERWRITTEN.format(e=e) if fits else None


def first_step_only(e: Evidence) -> str | None:
    """A loop back through time replaces a weight's gradient at each step, and ends at the first."""
    if len(e.shapes) > 1 or e.jacobians is None or (flow := _flow(e)) is None:
        return None
    true, claimed = e.jacobians
    for position in np.indices(e.shapes[0]):
        first, second = position.ravel() == 0, position.ravel() == 1
        if not flow.right[first].all() or not flow.given[second].any():
            continue
        if e.same(claimed[second], claimed[first]):
            continue  # an index that stays at 0
        # All that the later steps send has then passed through the first step's outputs.
        projection = np.linalg.pinv(true[first], e.tolerance) @ true[first]
        if e.same(claimed @ projection, claimed) and not e.same(true @ projection, true):
            return OVERWRITTEN.format(e=e)
    return None


def windows_overwritten(e: Evidence) -> str | None:
    """In a max-pool, a later window writes its zeros over an earlier window's gradient."""
    if not _is_selection(e) or e.contributions is None:
        return None
    wrong = np.flatnonzero(~e.agrees)
    for k in wrong[:: 1 + wrong.size // 20]:
        sent = e.contributions[:, k][np.abs(e.contributions[:, k]) > e.floor]
        if not sent.size or abs(e.got[k]) > e.floor + abs(sent[-1]):
            return None
        # Made the largest, an entry wins every window that it lies in. Is that more than one?
        raised = e.x.copy()
        raised.flat[e.entries[k]] = e.x.max() + np.ptp(e.x)
        from_all = e.truth(replaced(e.values, e.index, raised), e.entries[[k]])
        if not abs(from_all - sent[-1]) > 10 * e.floor:
            return None
    return OVERWRITTEN.format(e=e)


def winners_missed(e: Evidence) -> str | None:
    """In a max-pool, the mask finds the winner of some windows only."""
    if not _is_selection(e) or (flow := _only_loses(e)) is None:
        return None
    kept = np.reshape(flow.given.any(axis=1), e.shapes[0])
    # A loop that stops short loses the same outputs in every channel, or all after some point.
    changes = [np.diff(kept, axis=axis).any() for axis, size in enumerate(kept.shape) if size > 1]
    if not all(changes) or np.count_nonzero(np.diff(kept.ravel())) <= 1:
        return None
    return (
        f"{e.label} reaches the chosen entry of {e.name} for some outputs, and nothing for others. "
        "Does the mask take its maximum over the same axes as the forward pass?"
    )


def _is_selection(e: Evidence) -> bool:
    """Whether each output picks one of several entries, and which one depends on their values."""
    if len(e.shapes) > 1 or not 1 < e.upstream.size < e.x.size or e.contributions is None:
        return False
    if (np.abs(e.contributions) > e.floor).sum(axis=1).max() > 1:
        return False
    negated = e.truth(replaced(e.values, e.index, -e.x), e.entries)
    return bool(((e.expected == 0) & (np.abs(negated) > e.floor)).any())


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
