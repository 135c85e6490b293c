"""What a lecturer would point out about a step. Each remark is read off the step's formula and
numbers, so it is made for a user's op as for ours."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable

import numpy as np

from ....autograd import Array, Node, Op
from ...formulas.expressions import ONE, ZERO, Call, Symbol, Word, has_head, is_mask, parts
from ...formulas.parsing import function_name, spoken_name
from ...formulas.rules import Rule
from ...formulas.simplifying import spread_evenly
from ...numbers import format_axes, format_shape
from ...replay import Visit
from ..wording import Sentence, quoted, say

NOT_COMPUTED = say(
    "{} has freed the large arrays. To see all the numbers, explain before it.", Word("backward()")
)
# The ops of these files are known from school or from NumPy. Any other is introduced.
_FAMILIAR = (".arithmetic", ".choices", ".elementary", ".extremes", ".logic", ".products")
_FAMILIAR += (".reductions", ".shapes", ".softmax")


def on_op(op: Op) -> list[Sentence]:
    """What a function that the reader may not know does: its docstring's first sentence."""
    name, doc = function_name(op), inspect.getdoc(op.forward)
    if not name or not doc or op.forward.__module__.endswith(_FAMILIAR):
        return []
    head = Word(f"{name}({', '.join(op.inputs)})" if len(op.inputs) == 2 else name)
    return [(head, ": ", *quoted(re.split(r"(?<=\.)\s|\n\n", doc)[0]))]


def on_rule(node: Node, rule: Rule | None, *, summed: bool) -> list[Sentence]:
    """What kind of rule this is, where its formula does not say it all."""
    if rule is None:
        name = spoken_name(node.op)
        hint = say(" {} shows its steps.", Word(f"open={name!r}")) if node.op.fused else ()
        return [(*say("The rule of {} has no short formula.", Word(name)), *hint)]
    if rule.formula == ZERO:
        return [say("The local gradient is 0: this op is flat here, and nothing gets through.")]
    if has_head(rule.formula, "scatter"):
        return [say("Each gradient goes back to where its entry came from. The rest get 0.")]
    if rule.local == ONE and not summed:
        return [say("The local gradient is 1, so the upstream gradient passes through unchanged.")]
    if has_head(rule.formula, "unpool"):
        note = "{}: Each gradient goes to the largest entry of its window. The rest get 0."
        return [say(note, Word("unpool"))]
    if spread_evenly(rule.formula):
        return [say("All the entries count alike, so each gets the same part of the gradient.")]
    used = {part.head for part in parts(rule.formula) if isinstance(part, Call)}
    others = [op for op in rule.ops if op is not node.op and function_name(op) in used]
    return [note for op in others for note in on_op(op)]


def on_blocking(node: Node, rule: Rule | None, passed: Callable[[], Array]) -> list[Sentence]:
    """Where an op that chooses lets no gradient through. `passed` gives its answer to all ones."""
    name = spoken_name(node.op)
    masked = rule and rule.local and any(map(is_mask, parts(rule.local)))
    if not (masked or name == "max_pool") or name == "cross_entropy" or passed() is None:
        return []
    blocked, entries = int(np.sum(passed() == 0)), np.size(passed())
    if not blocked:
        return []
    where, there = (
        (f" at {blocked:,} of {entries:,} entries", " there") if entries > 1 else ("", "")
    )
    if name == "relu":
        return [say(f"ReLU blocks the gradient{where}: its input was not positive{there}.")]
    if name == "gate":
        return [say(f"The mask blocks the gradient{where}: it is 0{there}.")]
    if name in ("max", "max_pool", "min"):
        winner = "smallest" if name == "min" else "largest"
        return [say(f"The {name[:3]} blocks the gradient{where}: it goes only to the {winner}.")]
    return [say(f"{{}} blocks the gradient{where}: this input had no effect{there}.", Word(name))]


def on_broadcast(
    x: Symbol, rule: Rule | None, stretched: tuple[int, ...], axes: tuple[int, ...]
) -> list[Sentence]:
    """That a broadcast is summed away, by the engine over `axes` or by the rule itself."""
    if not axes:
        sums = rule and has_head(rule.formula, "sum")
        note = say("{} was broadcast, so the gradients of all its copies are summed.", x)
        return [note] if sums else []
    origin = format_shape(x.shape) if x.shape else "one number"
    over = f" over {format_axes(axes)}" if x.shape else ""
    template = (
        f"{{}} was broadcast from {origin} to {format_shape(stretched)}, so the gradients of its "
        f"copies are summed{over}."
    )
    return [say(template, x)]


def on_fork(x: Symbol, share: int, uses: int) -> Sentence:
    """That this step finds only a part of a gradient."""
    times = "twice" if uses == 2 else f"{uses} times"
    return say(f"{{}} is used {times}, so this is share {share} of {uses} of its gradient.", x)


def on_overflow(upstream: Array, share: Array) -> list[Sentence]:
    """That the gradient stops being a number in this step."""
    if upstream is None or share is None or np.isfinite(share).all():
        return []
    note = say("The gradient stops being finite here: the upstream gradient still was.")
    return [note] if np.isfinite(upstream).all() else []


def on_missing_numbers(visit: Visit) -> list[Sentence]:
    """Why a gradient has no numbers."""
    return [NOT_COMPUTED] if visit.arrived is None else []
