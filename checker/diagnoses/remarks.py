"""What a teaching assistant would notice in the numbers, short of naming a mistake."""

import math

import numpy as np

from .evidence import Evidence


def explain_factor(e: Evidence, factor: float) -> str:
    """Say how far off the gradient is, and where that number occurs in the problem."""
    too_large = abs(factor) > 1
    times = abs(factor) if too_large else 1 / abs(factor)
    fact = f"{e.label} is {times:.4g} times too {'large' if too_large else 'small'}"
    if factor < 0:
        return f"{fact}, and has the wrong sign."
    for size, meaning in _sizes(e):
        if size > 1 and math.isclose(times, size, rel_tol=3 * e.tolerance):
            forward = "loss" if e.upstream.size == 1 else "forward pass"
            question = (
                f"did you sum where the {forward} takes a mean?"
                if too_large
                else "did you take a mean where the chain rule sums, or divide twice?"
            )
            also = f" Or is it the {size} from the derivative of a power?" if size <= 3 else ""
            return f"{fact}, and {size} is {meaning}: {question}{also}"
    if math.isclose(times, 2, rel_tol=3 * e.tolerance):
        return f"{fact}. Check the 2 from the derivative of a square, and any 1/2 in the forward."
    for size, meaning in _sizes(e):
        if math.isclose(times, size**0.5, rel_tol=3 * e.tolerance):
            return (
                f"{fact}, and that is the square root of {size}, {meaning}. Is it in both passes?"
            )
    if (
        too_large
        and e.upstream.size == 1
        and math.isclose(times, round(times), rel_tol=3 * e.tolerance)
    ):
        return f"{fact}. If that is the batch size: did you sum where the loss takes a mean?"
    inverse = "" if too_large else f" (it is {factor:.4g} of the true gradient)"
    return f"{fact}{inverse}. Look for a constant factor that only one of the two passes applies."


def _sizes(e: Evidence) -> list[tuple[int, str]]:
    """The counts that a mean might divide by, the likeliest first."""
    weights = ("w", "param", "theta")
    data = [v for v in e.variables if v.value.ndim > 1 and not v.name.lower().startswith(weights)]
    sizes = [(len(variable.value), "the batch size") for variable in data[:1]]
    for variable in (e.variables[e.index], *e.variables):
        if e.upstream.size == 1 and variable.name.lower().startswith(weights):
            continue  # a loss takes its mean over the data
        shape, name = variable.value.shape, variable.name
        axes = ("rows", "columns") if len(shape) == 2 else ()
        sizes += [(size, f"the number of {axis} of {name}") for size, axis in zip(shape, axes)]
        sizes.append((variable.value.size, f"the number of entries in {name}"))
        sizes += [(size, f"the length of axis {axis} of {name}") for axis, size in enumerate(shape)]
    for shape in e.shapes:
        outputs = math.prod(shape)
        sizes.append((outputs, "the number of outputs"))
        sizes.append((math.prod(shape[2:]), "the number of positions in the output"))
        if outputs % e.x.size == 0:
            sizes.append((outputs // e.x.size, f"the number of outputs for each entry of {e.name}"))
        elif e.x.size % outputs == 0:
            sizes.append((e.x.size // outputs, f"the number of entries of {e.name} to an output"))
    return sizes


def describe_difference(e: Evidence) -> str:
    """State what can be seen of a mistake that has no name, without guessing at its cause."""
    if e.agrees.all():
        if e.entries.size < e.x.size and np.unique(e.x).size < e.x.size:
            return (
                f"{e.label} is wrong where entries of {e.name} tie. Tied entries may share the "
                "gradient in any way, but their shares must add up to it, not each be all of it."
            )
        return f"{e.label} is wrong as a whole, by too little to show in any one entry."
    if e.misplaced:
        return (
            f"{e.label} has the right numbers in the wrong places. "
            "Compare your indices, offsets and the order of the pieces with the forward pass's."
        )
    doubled = e.rerun(e.values, 2 * e.upstream)
    if doubled is not None and not e.same(doubled, 2 * e.gradient):
        return (
            f"{e.label} is not proportional to the upstream gradient. It must be the local "
            "gradient, taken at the values of the forward pass, times the upstream gradient."
        )
    if e.factor is not None and np.count_nonzero(np.abs(e.expected) > e.floor) > 1:
        return (
            f"{e.label} is {e.factor:.4g} times the true gradient here, but another multiple at "
            "other inputs. So one step's slope is missing or wrong: an activation's, say."
        )
    missing = e.expected - e.got
    x = e.x.flat[e.entries]
    multiple = missing @ x / (x @ x)
    if x.size > 3 and np.abs(missing - multiple * x).max() <= min(
        e.floor, 0.05 * abs(missing).max()
    ):
        return (
            f"{e.label} would be right with {multiple / e.unit:.3g} * {e.name} added to it. "
            "If the loss has a regularisation term, check its gradient."
        )
    if list(e.shapes) == [e.x.shape] and 2 < np.count_nonzero(e.agrees) < x.size - 2:
        for side, wrong in (("positive", x > 0), ("negative", x < 0)):
            if np.array_equal(wrong, ~e.agrees):
                return f"{e.label} is wrong only where {e.name} is {side}: check that branch."
    share = np.abs(missing).max() / np.abs(e.expected).max(initial=0)
    if share < 1e-3:
        return (
            f"{e.label} is close, but off by about 1 part in {float(f'{1 / share:.1g}'):,.0f}, "
            "which is more than rounding. Is a small term or an epsilon in only one of the passes?"
        )
    compared = "entries" if e.entries.size == e.x.size else "entries compared"
    where = f" in {np.count_nonzero(~e.agrees)} of {x.size} {compared}" if e.x.size > 1 else ""
    return (
        f"{e.label} is wrong{where}, in no pattern that has a name. "
        "Go back through the forward pass one step at a time, and derive each step's gradient."
    )
