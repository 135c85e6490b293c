"""The likely reason for a NaN or an infinity, and the usual mend."""

from typing import Any

import numpy as np

from ..lines import source_line
from ..numbers import format_number
from .search import Fault, is_finite

_LOGS = ("log", "log2", "log10", "log1p")
_GROWTH = "If values grow from step to step, lower the learning rate or clip the gradients."


def likely_cause(fault: Fault) -> str:
    """One or two sentences."""
    if fault.phase == "backward":
        cause = _backward(fault)
    else:
        cause = _given(fault) if fault.position is not None else _forward(fault)
    if fault.masked_by is None:
        return cause
    line = source_line(fault.masked_by)
    return (
        f"the untaken branch of the where{f' on line {line.number}' if line else ''}. Both "
        "branches are computed, and the unused one's gradient of 0 times an infinity is NaN. Make "
        f"its input safe too, as in where(ok, f(where(ok, x, 1)), 0). In that branch: {cause}"
    )


def _entries(fault: Fault) -> list[Any]:
    """For an op that works entry by entry, each input's entry at the place of the fault."""
    *inputs, out = fault.node.values
    if np.shape(fault.array) != np.shape(out):
        return [np.abs(x).min() if np.size(x) and x is not None else x for x in inputs]
    try:
        return [np.broadcast_to(x, np.shape(out))[fault.place] for x in inputs]
    except ValueError:
        return [None] * len(inputs)


def _given(fault: Fault) -> str:
    source = fault.node.parents[fault.position or 0]
    if source and source.requires_grad:
        return (
            "an earlier update spoilt it. Start afresh, and run the whole training step inside "
            f"find_nan. {_GROWTH}"
        )
    return (
        "it came with the data or a constant. Look for missing values, or for a division by a "
        "standard deviation of 0 while the data was prepared."
    )


def _forward(fault: Fault) -> str:
    node, entries = fault.node, _entries(fault)
    name, inputs, out = node.op.name, node.values[:-1], node.values[-1]
    a, b = (*entries, None, None)[:2]
    if name in _LOGS and a is not None:
        if a + (name == "log1p") < 0:
            return "the log of a negative number. Are these raw scores, and not probabilities?"
        return f"the log of zero. {_log_mend(fault)}"
    if name in ("div", "remainder", "floor_divide") and b == 0:
        division = "0 / 0" if a == 0 else "a division by zero"
        return f"{division}. Add a small number, such as 1e-8, to the divisor."
    if name == "sqrt":
        return "the square root of a negative number. If it is rounding, use .clamp(min=1e-12)."
    if name == "pow" and a is not None and b is not None and (a == 0 or a < 0 and b % 1):
        if a == 0:
            return "zero to a negative power, which is a division by zero. Add a small number."
        return "a negative number to a fractional power. Clamp the base, or take its abs()."
    if name in ("asin", "acos"):
        return "an input outside [-1, 1], often by rounding. Clamp it to just within that range."
    if name in ("exp", "expm1", "sinh", "cosh"):
        limit = format_number(np.log(np.finfo(out.dtype).max), 3)
        return (
            f"an overflow: in {out.dtype}, exp is infinite above {limit}. Subtract the largest "
            "entry first, or use softmax, logsumexp, sigmoid or softplus, which are safe."
        )
    if any(hasattr(x, "size") and not x.size for x in inputs):
        return "an average of no entries. Is the batch empty, or does a mask select nothing?"
    if not all(map(is_finite, inputs)):
        if "softmax" in name:
            return "a row with +∞ in it, or that is all −∞. A mask must leave an entry in each row."
        return "∞ − ∞, 0 × ∞ or ∞ / ∞. To mask with an infinity, use where or masked_fill."
    if name in ("var", "std") and np.isnan(out).all():
        return "the spread of a single entry, which divides by N − 1 = 0. Pass correction=0."
    return _overflow(inputs, out) or f"an input for which {name} is not defined."


def _log_mend(fault: Fault) -> str:
    source = fault.node.parents[0]
    maker = source.op.name if source and source.op else None
    if maker == "softmax":
        return "The softmax rounded to 0: use log_softmax, or cross_entropy on the raw scores."
    if maker == "sigmoid":
        return "The sigmoid rounded to 0: use logsigmoid, or binary_cross_entropy_with_logits."
    return "Use a loss that takes raw scores, or keep the input above 0 with .clamp(min=1e-12)."


def _backward(fault: Fault) -> str:
    name, inputs = fault.node.op.name, fault.node.values[:-1]
    a = (*_entries(fault), None)[0]
    if name == "pow" and fault.position == 1:
        return "the gradient of an exponent needs the log of the base, which is negative."
    if name in ("sqrt", "pow") and a == 0:
        return (
            "a root is infinitely steep at 0. Add a small number under it, as in "
            "sqrt(x + 1e-8), or use norm() or std(), whose gradient there is 0."
        )
    if name in ("asin", "acos"):
        return f"{name} is infinitely steep at ±1. Clamp its input to just within that range."
    if name in (*_LOGS, "div"):
        return "the gradient divides by a number that is almost 0. Add a small number to it."
    overflow = _overflow((*inputs, fault.upstream), fault.array)
    return overflow or f"the gradient rule of {name}, or a hook, is not finite at this input."


def _overflow(inputs: tuple[Any, ...], out: Any) -> str | None:
    largest = np.finfo(out.dtype).max
    sizes = [float(np.abs(x).max()) for x in inputs if x is not None and np.size(x)]
    if np.isnan(out).any() and max(sizes, default=0) < float(largest) ** 0.25:
        return None
    if np.isinf(out).any() and max(sizes, default=0) < 10:
        return None
    return f"an overflow: {out.dtype} ends at {format_number(largest, 3)}. {_GROWTH}"
