"""The mistakes that have names. Each function returns its hint if the evidence fits, or None.

A diagnosis must account for the wrong numbers exactly: a wrong hint is worse than none.
"""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from ..numerics.rounding import norm
from ..subject import Array, replaced
from . import patterns, remarks
from .evidence import Evidence


def non_finite(e: Evidence) -> str | None:
    """The gradient holds NaN or infinity."""
    return explain_non_finite(e.label, e.gradient)


def explain_non_finite(label: str, gradient: Array) -> str | None:
    """The hint for `non_finite`, which needs no true gradient to compare with."""
    count = np.count_nonzero(~np.isfinite(gradient))
    if not count:
        return None
    kind = "NaN" if np.isnan(gradient).any() else "infinite"
    return (
        f"{label} is {kind} in {count} of {gradient.size} entries, though the forward pass is "
        "finite. Look for a division by zero, a log of zero, or an exp that overflows."
    )


def swapped(e: Evidence) -> str | None:
    """The right gradient came back in another's place."""
    for other in e.wrong:
        if other != e.index and e.is_right(e.gradients[other]):
            return (
                f"The right value of {e.label} came back in the place of "
                f"{e.variables[other].gradient}: check the order in which you return them."
            )
    return None


def transposed(e: Evidence) -> str | None:
    """The gradient is right but for the order of its axes."""
    if not any(e.is_right(candidate) for candidate in _axis_orders(e.gradient)):
        return None
    return (
        f"{e.label} has the right numbers, but transposed. Check the order of the factors, "
        "and which of them is transposed: (A @ B).T is B.T @ A.T."
    )


def wrong_shape(e: Evidence) -> str | None:
    """The gradient does not have its variable's shape."""
    got, wanted = e.gradient, e.x.shape
    if got.shape == wanted:
        return None
    hint = f"{e.label} has shape {got.shape}, but it must have the shape of {e.name}, {wanted}."
    if got.size == e.x.size and e.is_right(got.reshape(wanted)):
        return f"{hint} The numbers are right: reshape them, or check keepdims in your sum."
    for axes in _broadcast_axes(got.shape, wanted):
        if e.is_right(got.sum(axes).reshape(wanted)):
            return (
                f"{hint} The forward pass broadcasts {e.name}, so the backward pass must "
                f"sum over axis {axes[0] if len(axes) == 1 else axes}."
            )
    fits = got.ndim <= len(wanted) and all(
        a in (1, b) for a, b in zip(got.shape[::-1], wanted[::-1])
    )
    if fits and e.is_right(np.broadcast_to(got, wanted)):
        return f"{hint} The forward pass reduces {e.name}, so broadcast the gradient back."
    return hint


def zero(e: Evidence) -> str | None:
    """No gradient came back at all."""
    other = e.other_gradients[e.index]
    if e.gradient.any() or (other is not None and other.any()):
        return None
    if e.gradients[e.index] is None:
        return (
            f"{e.label} is missing (None), but the output depends on {e.name}. Is it computed, "
            "and then returned or stored?"
        )
    return (
        f"{e.label} is all zeros, but the output depends on {e.name}. Is it ever filled in? "
        "If a loop fills it, look for = where += is meant."
    )


def upstream_ignored(e: Evidence) -> str | None:
    """The gradient, or one term of it, is not multiplied by the upstream gradient."""
    other = e.other_gradients[e.index]
    if other is not None and e.same(other, e.gradient):
        return (
            f"{e.label} stays the same whatever the upstream gradient is. By the chain rule, "
            "it is the local gradient times the upstream gradient."
        )
    if e.upstream.size == 1:
        at_one = e.rerun(e.values, np.ones(1))
        if at_one is not None and e.is_right(at_one * e.upstream[0]):
            return (
                f"{e.label} is right only when the upstream gradient is 1. "
                "Multiply every term by it, once."
            )
    return None


def upstream_ignored_in_places(e: Evidence) -> str | None:
    """One branch of the gradient is not multiplied by the upstream gradient."""
    other, wrong = e.other_gradients[e.index], ~e.agrees
    if other is None or other.shape != e.x.shape or not e.got[wrong].all():
        return None
    if not e.same(other.flat[e.entries[wrong]], e.got[wrong]):
        return None
    return (
        f"Where {e.label} is wrong, it stays the same whatever the upstream gradient is. "
        "Every branch must multiply its local gradient by the upstream gradient."
    )


def gate_on_upstream(e: Evidence) -> str | None:
    """The gradient is linear in the upstream gradient, but only while that keeps its signs."""
    negated = e.rerun(e.values, -e.upstream)
    if negated is None or e.same(-negated, e.gradient):
        return None
    share = np.random.default_rng(6).random(e.upstream.size)
    part, rest = (e.rerun(e.values, s * e.upstream) for s in (share, 1 - share))
    if part is None or rest is None or not e.same(part + rest, e.gradient):
        return None
    return (
        f"{e.label} takes one branch or another by the sign of the upstream gradient. "
        "The condition must test what the forward pass tested, kept in the cache."
    )


def sign(e: Evidence) -> str | None:
    """The gradient points the wrong way."""
    if not e.same(-e.got, e.expected):
        return None
    return (
        f"{e.label} has the right size but the wrong sign. "
        "Look for a subtraction that is the wrong way round, or a lost minus."
    )


def scale(e: Evidence) -> str | None:
    """The gradient is off by a constant factor."""
    if e.factor is None:
        return None
    if e.elsewhere is None:  # any one number is a multiple of any other
        is_constant = np.count_nonzero(np.abs(e.expected) > e.floor) > 1
    else:
        is_constant = e.same(
            e.elsewhere.got, e.factor * e.elsewhere.expected, e.elsewhere.tolerance
        )
    return remarks.explain_factor(e, e.factor) if is_constant else None


def clipped(e: Evidence) -> str | None:
    """The gradient was cut down to a limit, entry by entry or as a whole."""
    other, limit = e.other_gradients[e.index], np.abs(e.gradient).max()
    if other is None or not limit:
        return None
    by_entry = e.same(e.got, e.expected.clip(-limit, limit)) and np.abs(other).max() == limit
    if not by_entry and not (
        e.factor and 0 < e.factor < 1 and np.isclose(norm(other), norm(e.gradient))
    ):
        return None
    to = f"{limit:.4g}" if by_entry else f"a length of {norm(e.gradient):.4g}"
    return (
        f"{e.label} is the right gradient, clipped to {to}. That may be what you want in training: "
        "check it with the clipping turned off."
    )


def one_hot_only(e: Evidence) -> str | None:
    """The backward pass counts on an upstream gradient with a single entry."""
    if e.upstream.size == 1 or e.jacobians is None or not e.same(*e.jacobians):
        return None
    return (
        f"{e.label} is right when the upstream gradient has one nonzero entry, as a one-hot "
        "target gives, and wrong when it has more. Add up the contributions of all the outputs."
    )


def flipped_kernel(e: Evidence) -> str | None:
    """A convolution and a correlation were mixed up."""
    operands = [i for i, x in enumerate(e.values) if x.size > 1]
    if len(operands) < 2:
        return None
    if e.gradient.ndim > 1 and e.gradient[0].size > 1 and e.is_right(e.gradient[::-1]):
        return (
            f"{e.label} has the right numbers, in reverse order along axis 0. A loop that goes "
            "backwards finds the last step first: store each step's gradient at its own index."
        )
    if any(e.is_right(flipped) for flipped in _flips(e.gradient)):
        return (
            f"{e.label} has the right numbers in reverse order. "
            "Did you convolve where the forward pass correlates, or the other way round?"
        )
    for other in operands:
        if _right_with(e, other, _flips(e.values[other])):
            return (
                f"{e.label} would be right if {e.variables[other].name} were flipped. The gradient "
                "of a correlation is a convolution: the kernel turns round exactly once."
            )
    return None


def transposed_operand(e: Evidence) -> str | None:
    """A square matrix was used the wrong way round, which no shape error gives away."""
    for other, x in enumerate(e.values):
        square = (turned for turned in _axis_orders(x) if turned.shape == x.shape)
        if _right_with(e, other, square):
            name = e.variables[other].name
            return (
                f"{e.label} would be right if {name} were transposed. Check {name} against "
                f"{name}.T: its sizes are equal, so the wrong one raises no error."
            )
    return None


def axes_not_restored(e: Evidence) -> str | None:
    """The forward pass moved axes, and the backward pass did not move them back."""
    shapes = dict.fromkeys(turned.shape for turned in _axis_orders(e.x))
    reorders = e.upstream.size == e.x.size and len(e.shapes) == 1
    if reorders:  # it may have split an axis first
        shapes[e.shapes[0]] = None
    candidates = (c for shape in shapes for c in _axis_orders(e.gradient.reshape(shape)))
    # Without zeros, which any mask has, the same numbers in any order cannot be chance.
    shuffled = reorders and e.expected.all() and e.misplaced
    if shuffled or any(e.is_right(candidate.reshape(e.x.shape)) for candidate in candidates):
        return (
            f"{e.label} has the right numbers in the wrong places. Undo each reordering, the last "
            "first. A transpose is undone by the inverse order of axes, and never by a reshape."
        )
    return None


def _axis_orders(array: Array) -> Iterator[Array]:
    """Yield the transposes that really move entries, unlike that of a row into a column."""
    long_axes = [axis for axis, size in enumerate(array.shape) if size > 1]
    if array.ndim <= 5:
        for order in itertools.permutations(range(array.ndim)):
            if [axis for axis in order if axis in long_axes] != long_axes:
                yield array.transpose(order)


def _broadcast_axes(large: tuple[int, ...], small: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    """Slide `small` along `large`. Wherever it fits, yield the axes along which it is repeated."""
    for shape in (small, tuple(size for size in small if size != 1)):
        for start in range(len(large) - len(shape) + 1):
            own = {start + axis: size for axis, size in enumerate(shape) if size != 1}
            if all(large[axis] == size for axis, size in own.items()):
                yield tuple(a for a, size in enumerate(large) if size != 1 and a not in own)


def _flips(array: Array) -> Iterator[Array]:
    """Yield the array reversed along each run of up to three axes, whichever are the spatial."""
    for count in (1, 2, 3):
        for first in range(array.ndim - count + 1):
            if min(array.shape[first : first + count]) > 1:
                yield np.flip(array, tuple(range(first, first + count)))


def _right_with(e: Evidence, other: int, candidates: Iterator[Array]) -> bool:
    """Whether the backward pass acts as if variable `other` were one of `candidates`."""
    worst = np.argsort(-np.abs(e.got - e.expected))[:1]
    for candidate in candidates:
        # A backward pass that turns its operand the wrong way comes right if it is turned first.
        if e.is_right(e.rerun(e.values, e.upstream, (other, candidate))):
            return True
        # The cache may hold a copy, or a result. The truth for the candidate often tells as much.
        values = replaced(e.values, other, np.ascontiguousarray(candidate))
        # One entry rules out nearly every candidate, for a fraction of the work.
        near = abs(e.truth(values, e.entries[worst]) - e.got[worst]) <= 10 * e.floor
        if near.all() and e.same(e.got, e.truth(values, e.entries)):
            return True
    return False


Diagnosis = tuple[str, Callable[[Evidence], str | None]]

# In order: the first that fits wins. These need no entry to be compared with its true value,
OF_THE_WHOLE: list[Diagnosis] = [
    ("non-finite", non_finite),
    ("swapped", swapped),
    ("transpose", transposed),
    ("shape", wrong_shape),
    ("zero", zero),
    ("upstream-ignored", upstream_ignored),
]
# and these explain the entries that differ.
OF_THE_ENTRIES: list[Diagnosis] = [
    ("sign", sign),
    ("clipped", clipped),
    ("scale", scale),
    ("upstream-ignored", upstream_ignored_in_places),
    ("flipped-kernel", flipped_kernel),
    ("transpose", transposed_operand),
    ("transpose", patterns.jacobian_transposed),
    ("transpose", axes_not_restored),
    ("diagonal-only", patterns.diagonal_only),
    ("diagonal-only", patterns.steps_unconnected),
    ("mask", gate_on_upstream),
    ("mask", patterns.gate_leaks),
    ("mask", patterns.wrong_branch),
    ("upstream-ignored", patterns.output_ignored),
    ("overwrite", patterns.last_output_only),
    ("overwrite", patterns.last_turn_only),
    ("overwrite", patterns.windows_overwritten),
    ("overwrite", patterns.first_step_only),
    ("mask", patterns.winners_missed),
    ("partial", patterns.unfinished),
    ("other", one_hot_only),
]


def diagnose(e: Evidence) -> tuple[str, str]:
    """Return the name of the fault, and a hint."""
    for fault, diagnosis in OF_THE_WHOLE:
        if hint := diagnosis(e):
            return fault, hint
    if not e.agrees.all():
        for fault, diagnosis in OF_THE_ENTRIES:
            # One point can fit a pattern by chance, so the pattern must hold at a second.
            if (hint := diagnosis(e)) and (e.elsewhere is None or diagnosis(e.elsewhere)):
                return fault, hint
    return "other", remarks.describe_difference(e)
